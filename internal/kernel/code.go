package kernel

// CodeBits is how many bits an operator's Code may take.
const CodeBits = 5

// The Codes of the half-precision operators. Their elements are of the same kind as
// integers, so only the Code tells their calls from those of Sum, Min and Max. They
// take the highest Codes, and leave those below FirstHalfCode to combine's Opcodes.
const (
	SumFloat16 = FirstHalfCode + iota
	MinFloat16
	MaxFloat16
	SumBFloat16
	MinBFloat16
	MaxBFloat16

	FirstHalfCode = 1<<CodeBits - 6
)

// HalfNames has the name of each of those Codes, and is empty at any other.
var HalfNames = [1 << CodeBits]string{
	SumFloat16: "SumFloat16", MinFloat16: "MinFloat16", MaxFloat16: "MaxFloat16",
	SumBFloat16: "SumBFloat16", MinBFloat16: "MinBFloat16", MaxBFloat16: "MaxBFloat16",
}
