package mpitest

// A Transport is how the processes of a job exchange messages.
type Transport string

// The transports. TCP is what processes on separate hosts would use.
const (
	SharedMemory Transport = "shm"
	TCP          Transport = "tcp"
)

// A kind says where an MPI keeps its files, and how to launch it.
type kind struct {
	library, header             string // file names under a prefix
	debianLibrary, debianHeader string // a bare name, and a glob pattern

	// args, env and over are lists of words. In env and over, PREFIX stands for the prefix, and DEVICE for the network device.
	args, env string
	over      map[Transport]string // the environment that forces each Transport
}

const (
	hydraArgs = "-launcher fork -iface lo -bind-to none"
	mpichEnv  = "MPIR_CVAR_POLLS_BEFORE_YIELD=1"
)

// An MPICH is built on UCX or libfabric, so both are told. With NOLOCAL it takes
// every process to be on another host, and so leaves its own shared memory unused.
var mpichOver = map[Transport]string{
	SharedMemory: "MPIR_CVAR_NOLOCAL=0 UCX_TLS=self,sm FI_PROVIDER=shm",
	TCP:          "MPIR_CVAR_NOLOCAL=1 UCX_TLS=self,tcp UCX_NET_DEVICES=DEVICE FI_PROVIDER=tcp FI_TCP_IFACE=DEVICE",
}

var kinds = map[string]kind{
	"openmpi": {
		library: "libmpi.so.40", header: "mpi.h",
		debianLibrary: "libmpi.so.40", debianHeader: "/usr/lib/*/openmpi/include/mpi.h",
		args: "--allow-run-as-root --oversubscribe --bind-to none",
		env:  "OMPI_MCA_pml=ob1 OMPI_MCA_mpi_yield_when_idle=1",
		over: map[Transport]string{
			SharedMemory: "OMPI_MCA_btl=self,vader", // Open MPI 5 takes this old name for sm.
			TCP:          "OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo",
		},
	},
	"mpich": {
		library: "libmpi.so.12", header: "mpi.h",
		debianLibrary: "libmpich.so.12", debianHeader: "/usr/include/*/mpich/mpi.h",
		args: hydraArgs, env: mpichEnv, over: mpichOver,
	},
	"mpich-abi": {
		library: "libmpi_abi.so.1", header: "mpi_abi.h",
		args: hydraArgs, env: mpichEnv + " LOCKSTEP_MPI=PREFIX/lib/libmpi_abi.so.1", over: mpichOver,
	},
	"impi": {
		library: "libmpi.so.12", header: "mpi.h",
		env: "I_MPI_ROOT=PREFIX I_MPI_HYDRA_BOOTSTRAP=fork I_MPI_HYDRA_IFACE=lo I_MPI_PIN=off I_MPI_THREAD_YIELD=2 I_MPI_SPIN_COUNT=1",
		over: map[Transport]string{
			SharedMemory: "I_MPI_FABRICS=shm",
			TCP:          "I_MPI_FABRICS=ofi FI_PROVIDER=tcp FI_TCP_IFACE=DEVICE FI_PROVIDER_PATH=PREFIX/lib",
		},
	},
}
