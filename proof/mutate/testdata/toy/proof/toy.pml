/* A model of nothing. The check.sh beside it finds only the first fault.
 *
 * Code: ranks/ranks.go publish
 *   wait.Fence()  => NO_FENCE
 *   w.Check()  => HARMLESS
 *   w.Flush()
 *
 * Faults: NO_FENCE HARMLESS
 */
#if defined(NO_FENCE) || defined(HARMLESS)
#endif
