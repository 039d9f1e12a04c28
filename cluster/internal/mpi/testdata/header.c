// Prints what the table of ABIs copies from a header. HEADER is the header's path.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include HEADER

#define TEXT(x) #x
#define NUMBER(x) printf("%s %ld\n", #x, (long)(x))

#ifdef OPEN_MPI
// A handle is the address of a symbol, so its text is printed and nothing is linked.
#define HANDLE(x) printf("%s %s\n", #x, TEXT(x))
#else
#define HANDLE(x) printf("%s %ld\n", #x, (long)(intptr_t)(x))
#endif

int main(void) {
	HANDLE(MPI_COMM_WORLD);
	HANDLE(MPI_COMM_SELF);
	HANDLE(MPI_BYTE);
	HANDLE(MPI_ERRORS_RETURN);
	HANDLE(MPI_INFO_NULL);
	NUMBER(MPI_SUCCESS);
	NUMBER(MPI_ANY_SOURCE);
	NUMBER(MPI_THREAD_SERIALIZED);
	NUMBER(MPI_MAX_LIBRARY_VERSION_STRING);
	NUMBER(MPI_MAX_ERROR_STRING);
	NUMBER(sizeof(MPI_Comm));
	NUMBER(sizeof(MPI_Request));
	NUMBER(sizeof(MPI_Status));
	printf("source %zu\n", offsetof(MPI_Status, MPI_SOURCE));
	return 0;
}
