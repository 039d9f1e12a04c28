/* A model of nothing. The check.sh beside it finds only the first fault.
 *
 * Steps: toy.fence=NO_FENCE toy.check=HARMLESS toy.flush
 *
 * Faults: NO_FENCE HARMLESS
 */
#if defined(NO_FENCE) || defined(HARMLESS)
#endif
