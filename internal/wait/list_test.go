package wait

import (
	"testing"
	"testing/synctest"
)

// The publisher is slipped in just after each of the sleeper's looks in turn.
func TestAListLosesNoWakeUpWheneverItComes(t *testing.T) {
	for _, policy := range []Policy{{}, {Locked: true}, {Spin: 100}} {
		for after, slept := 1, false; !slept; after++ {
			synctest.Test(t, func(t *testing.T) {
				w, looks := newWaiter(policy), 0
				var list List
				var flag Flag
				publish := func() {
					flag.Set(1)
					Fence()
					list.WakeAll()
				}
				returned := until(w, func() bool {
					list.Join(w)
					seen := flag.Load() == 1
					looks++
					if looks == after {
						publish()
					}
					return seen
				})
				slept = !returned()
				if slept && flag.Load() == 1 {
					t.Fatalf("%+v: a wake-up after look %d was lost", policy, after)
				}
				publish()
				if !returned() {
					t.Fatalf("%+v: it did not wake", policy)
				}
			})
		}
	}
}

func TestAListWakesAllItsSleepersOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var list List
		var round Flag
		var waiters [3]*Waiter
		var returned [3]func() bool
		for i := range waiters {
			waiters[i] = newWaiter(Policy{})
			returned[i] = until(waiters[i], func() bool {
				list.Join(waiters[i])
				return round.Load() > uint64(i)
			})
		}
		for done := range waiters {
			synctest.Wait()
			round.Set(uint64(done + 1))
			Fence()
			list.WakeAll()
			for i := range waiters {
				if returned[i]() != (i <= done) {
					t.Fatalf("after round %d, sleeper %d is wrongly asleep or awake", done, i)
				}
			}
		}
		if list.occupied.Load() || len(list.waiters) > 0 {
			t.Error("the list is not empty, so every publisher would take its lock")
		}
	})
}

func TestAWaiterThatIsAwakeLeavesTheListAlone(t *testing.T) {
	var list List
	list.Join(newWaiter(Policy{}))
	if list.occupied.Load() {
		t.Error("it joined")
	}
}
