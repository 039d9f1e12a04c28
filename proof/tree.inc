/* Any binary tree over N ranks, as in a schedule.Plan, whose halves may be unequal
 * either way. A node is named by its Mid, so it joins [lo, node) with [node, hi). */
#define LEAF 0
#define AT(rank, node) ((rank) * N + (node))
byte lo[N], hi[N], top;
byte above[N * N], below[N * N]; /* the next node on a rank's way, or LEAF at either end */

#define OWN_LO(rank, node) ((rank) < (node) -> lo[node] : (node))
#define OWN_HI(rank, node) ((rank) < (node) -> (node) : hi[node])
#define OTHER_LO(rank, node) ((rank) < (node) -> (node) : lo[node])
#define OTHER_HI(rank, node) ((rank) < (node) -> hi[node] : (node))
#define PEER(rank, node) (OTHER_LO(rank, node) + ((rank) - OWN_LO(rank, node)) % (OTHER_HI(rank, node) - OTHER_LO(rank, node)))

byte highest[N], joined, climber; /* only grow_tree uses these */

/* grow_tree closes the gaps between the ranks, in any order. */
inline grow_tree() {
	for (joined : 1 .. N - 1) {
		select(top : 1 .. N - 1);
		do
		:: hi[top] != 0 -> top = top % (N - 1) + 1
		:: else -> break
		od;
		lo[top] = (highest[top - 1] == LEAF -> top - 1 : lo[highest[top - 1]]);
		hi[top] = (highest[top] == LEAF -> top + 1 : hi[highest[top]]);
		for (climber : lo[top] .. hi[top] - 1) {
			above[AT(climber, highest[climber])] = top;
			below[AT(climber, top)] = highest[climber];
			highest[climber] = top
		}
	}
}
