package ranks

import (
	"os"
	"testing"

	"toy/internal/wait"
)

func TestSign(t *testing.T) {
	defer func() {
		if recover() != "negative" {
			t.Fail()
		}
	}()
	sign(-1)
}

func TestLinesAndAllocations(t *testing.T) {
	allocations := testing.AllocsPerRun(10, func() {
		var w wait.Waiter
		visit(&w)
		if w.Calls != 3 {
			t.Fail()
		}
	})
	if allocations != 0 || line() != 33 || os.Getenv("TOY_BROKEN") != "" {
		t.Fail()
	}
}

func TestPublish(*testing.T) { publish(new(wait.Waiter)) }
