// A library that passes for MPICH until it is started, which fails with code 42.
#include <string.h>

int MPI_Get_library_version(char *text, int *length) {
	*length = strlen(strcpy(text, "MPICH Version: mock"));
	return 0;
}

int MPI_Initialized(int *flag) { return *flag = 0; }

#define FAILS(name) int name(void) { return 42; }
FAILS(MPIR_Dup_fn) FAILS(MPI_Error_string) FAILS(MPI_Init_thread) FAILS(MPI_Finalize)
FAILS(MPI_Comm_rank) FAILS(MPI_Comm_size) FAILS(MPI_Comm_dup) FAILS(MPI_Comm_set_errhandler)
FAILS(MPI_Isend) FAILS(MPI_Irecv) FAILS(MPI_Test) FAILS(MPI_Cancel) FAILS(MPI_Iprobe)
FAILS(MPI_Get_count) FAILS(MPI_Alloc_mem) FAILS(MPI_Free_mem)
