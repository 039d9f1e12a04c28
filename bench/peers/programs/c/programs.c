// The programs in C, with OpenMP. Each stays in one parallel region, in which a thread builds
// and keeps its own rows. The arguments are a program's name and its sizes: see jobs.go.
#include "programs.h"

#include "cg.h"
#include "mesh.h"
#include "nas.h"
#include "transformer.h"

int main(int argc, char **argv) {
	started = nanoseconds();
	make_slots();
	if (argc == 7 && !strcmp(argv[1], "nas")) nas(argv + 2);
	else if (argc == 5 && !strcmp(argv[1], "mesh")) mesh(argv + 2);
	else if (argc == 10 && !strcmp(argv[1], "transformer")) transformer(argv + 2);
	else return fputs("no such program\n", stderr), 1;
}
