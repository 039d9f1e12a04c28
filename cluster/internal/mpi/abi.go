package mpi

// An abi is what we would otherwise take from an mpi.h.
//
// A handle is a C int in the MPICH family and a pointer elsewhere. Either travels
// in one word, so that no code depends on its width.
type abi struct {
	commWorld, commSelf, byteType, errorsReturn, infoNull constant

	anySource        int
	threadSerialized int32

	// sourceIndex is the index of MPI_SOURCE in an MPI_Status, taken as an array of C ints.
	sourceIndex int
}

// A constant is a predefined handle: a number, or the address of a symbol.
type constant struct {
	number uintptr
	symbol string
}

var (
	openMPIABI = &abi{
		commWorld:    constant{symbol: "ompi_mpi_comm_world"},
		commSelf:     constant{symbol: "ompi_mpi_comm_self"},
		byteType:     constant{symbol: "ompi_mpi_byte"},
		errorsReturn: constant{symbol: "ompi_mpi_errors_return"},
		infoNull:     constant{symbol: "ompi_mpi_info_null"},
		anySource:    -1, threadSerialized: 2,
		sourceIndex: 0,
	}
	mpichABI = &abi{
		commWorld:    constant{number: 0x44000000},
		commSelf:     constant{number: 0x44000001},
		byteType:     constant{number: 0x4c00010d},
		errorsReturn: constant{number: 0x54000001},
		infoNull:     constant{number: 0x1c000000},
		anySource:    -2, threadSerialized: 2,
		sourceIndex: 2,
	}
	standardABI = &abi{
		commWorld:    constant{number: 0x101},
		commSelf:     constant{number: 0x102},
		byteType:     constant{number: 0x247},
		errorsReturn: constant{number: 0x143},
		infoNull:     constant{number: 0x130},
		anySource:    -1, threadSerialized: 2048,
		sourceIndex: 0,
	}
)

// abiOf returns the ABI of a loaded library, or nil if it is none of the three.
// Passing a library the handles of another would crash it.
func abiOf(library uintptr) *abi {
	switch {
	case hasStandardABI(library):
		return standardABI
	case symbol(library, openMPIABI.commWorld.symbol) != 0:
		return openMPIABI
	case symbol(library, "MPIR_Dup_fn") != 0: // The family's mpi.h defines MPI_DUP_FN so.
		return mpichABI
	}
	return nil
}

// hasStandardABI calls MPI_Abi_get_version. A library that follows MPI 5 with an ABI of its own
// has the function too, and answers -1.
func hasStandardABI(library uintptr) bool {
	getVersion := symbol(library, "MPI_Abi_get_version")
	if getVersion == 0 {
		return false
	}
	major, minor := &scratch.ints[0], &scratch.ints[1]
	code := call(getVersion, address(major), address(minor))
	return code == 0 && *major == 1
}
