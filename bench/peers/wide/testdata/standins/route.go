package ranks

func Route[T any](*Comm, []T, []T, func(int) int) []T { panic("this revision has no Route") }
