package kernel

// CodeBits is how many bits an operator's Code may take.
const CodeBits = 5

// The Codes of the half-precision operators. Ranks compare Codes to check that they use the
// same operator. To Go a half is a 16-bit integer, so SumFloat16 needs a Code that differs
// from Sum's. These are the highest Codes, and combine's Opcodes are those below FirstHalfCode.
const (
	SumFloat16 = FirstHalfCode + iota
	MinFloat16
	MaxFloat16
	SumBFloat16
	MinBFloat16
	MaxBFloat16

	FirstHalfCode = 1<<CodeBits - 6
)

// HalfNames has the name of each half-precision Code, and "" at any other.
var HalfNames = [1 << CodeBits]string{
	SumFloat16: "SumFloat16", MinFloat16: "MinFloat16", MaxFloat16: "MaxFloat16",
	SumBFloat16: "SumBFloat16", MinBFloat16: "MinBFloat16", MaxBFloat16: "MaxBFloat16",
}
