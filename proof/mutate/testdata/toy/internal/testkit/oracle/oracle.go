package oracle // steps: none

func check(ok bool) {
	if !ok {
		panic("no step")
	}
}
