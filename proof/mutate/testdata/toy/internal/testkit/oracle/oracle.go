package oracle

func needNothing() { needNothing() }
