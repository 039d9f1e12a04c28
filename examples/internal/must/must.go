// Package must is for errors that only a mistake in an example itself can cause.
package must

// Fit panics if a kernel of package combine has refused its slices. In a rank, that ends
// the run with an error that names the rank.
func Fit(err error) {
	if err != nil {
		panic(err)
	}
}
