package cluster

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
)

func TestAMessageCarriesEveryFieldThatItsKindHas(t *testing.T) {
	for _, kind := range []wire.Kind{wire.Control, wire.Step, wire.Offer} {
		for _, length := range []int{0, 8, wire.Brief, wire.Brief + 1} {
			var head, got wire.Head
			body, noise := make([]byte, length), rand.NewChaCha8([32]byte{})
			_, _ = noise.Read(elem.One(&head))
			_, _ = noise.Read(body)
			head.Version, head.Kind = wire.Version, kind
			message := append(make([]byte, bodyAt(kind, length)), body...)
			putHead(message, &head, length)
			if kind == wire.Step {
				head = wire.Head{Version: head.Version, Kind: kind, Run: head.Run, Context: head.Context, Type: head.Type, Signature: head.Signature, Tally: head.Tally}
			}
			if !bytes.Equal(getHead(&got, message), body) || got != head {
				t.Errorf("kind %d with %d bytes: sent %+v, and got %+v or another body", kind, length, head, got)
			}
		}
	}
}
