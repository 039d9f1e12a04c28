package combine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/testkit/guard"
)

func ExampleFoldRows() {
	greatest := []int{0, 0}
	_ = combine.FoldRows(greatest, []int{1, 9, 5, 2, 3, 4}, 3, 2, combine.Max)
	fmt.Println(greatest)
	// Output: [5 9]
}

func (s spec[T]) checkRows(t *testing.T, pages [2][]byte, e effort) {
	defer func() { tame = false }()
	at, size := offsets[T](e), elem.Size[T]()
	type shape struct{ rows, cols, gap int }
	shapes := []shape{{300, 3, 0}, {70, 1, 0}, {20, 1500 / size, 1}}
	for cols := 0; cols*size < 600; cols += 1 + cols/12 {
		shapes = append(shapes, shape{cols % 11, cols, []int{0, 1, 70}[cols%3]}, shape{5, cols, 0})
	}
	if e.large {
		shapes = append(shapes, shape{5, (kernel.Chunk/8 + 300) / size, 0})
	}
	for _, tame = range []bool{false, true} {
		all := s.draws(5, 1000)
		for i, m := range shapes {
			stride := m.cols + m.gap
			a := slices.Repeat(all, 1+m.rows*stride/len(all))[:max(0, m.rows*stride-m.gap)]
			want := slices.Repeat(all[7:], 1+m.cols/900)[:m.cols]
			dst := place(pages[0], at[i/2%len(at)], want)
			for row := range m.rows {
				for col := range want {
					want[col] = s.want(want[col], a[row*stride+col])
				}
			}
			if err := combine.FoldRows(dst, place(pages[1], at[i%2*i/2%len(at)], a), m.rows, stride, s.op); err != nil {
				t.Fatal(err)
			}
			s.expect(t, fmt.Sprintf("%+v", m), dst, want)
		}
	}
}

func TestFoldRowsEqualsThePlainLoop(t *testing.T) {
	pages := [2][]byte{guard.Pages(t, large), guard.Pages(t, large)}
	eachSpec(t, func(t *testing.T, s checker, e effort) { s.checkRows(t, pages, e) })
}

func TestFoldRowsKeepsTheOrderOfAUsersOperator(t *testing.T) {
	dst, a := []string{"a", "A"}, []string{"b", "B", "-", "c", "C", "-", "d", "D", "-", "e", "E"}
	err := combine.FoldRows(dst, a, 4, 3, combine.Func(func(a, b string) string { return a + b }))
	if want := []string{"abcde", "ABCDE"}; err != nil || !slices.Equal(dst, want) {
		t.Errorf("got %q and %v, want %q", dst, err, want)
	}
}
