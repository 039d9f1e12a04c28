package mpi

// signalLimit is one more than the greatest signal number.
const signalLimit = 65

// A signalAction has room for any system's struct sigaction, which starts with
// the handler.
type signalAction struct {
	handler uintptr
	_       [31]uintptr
}

// ignoreSignal is SIG_IGN. Only SIG_DFL is less, and any greater value is a function.
const ignoreSignal = 1

// saveSignalHandlers returns a function that restores the current handlers.
//
// Some of an MPI's libraries, such as UCX, take SIGSEGV and others as they load,
// to print a backtrace. A nil dereference would then end the process instead of
// panicking, and os/signal would miss what it was asked to catch.
func saveSignalHandlers() (restore func()) {
	sigaction := processSymbol("sigaction")
	if sigaction == 0 {
		return func() {}
	}
	for signal := 1; signal < signalLimit; signal++ {
		// A number that is not a signal fails, and leaves its action zero.
		call(sigaction, uintptr(signal), 0, address(&scratch.actions[signal]))
	}
	return func() {
		for signal := 1; signal < signalLimit; signal++ {
			action := &scratch.actions[signal]
			if action.handler > ignoreSignal {
				call(sigaction, uintptr(signal), address(action), 0)
			}
		}
	}
}
