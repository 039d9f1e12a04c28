// A host that traps floating-point exceptions, as one built with gfortran's
// -ffpe-trap does, and then loads the library that it is given.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fenv.h>
#include <stdio.h>

int main(int argc, char **argv) {
	if (feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW) == -1) {
		printf("cannot trap");
		return 0;
	}
	void *library = dlopen(argv[argc - 1], RTLD_NOW);
	double (*total)(void) = library ? dlsym(library, "total") : NULL;
	if (!total) {
		printf("%s", dlerror());
		return 1;
	}
	printf("total %g", total()); // which waits until Go is initialised
	return 0;
}
