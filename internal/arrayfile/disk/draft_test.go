//go:build unix

package disk

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A folder is the working directory of one test, and one way to make drafts in it.
type folder struct {
	*testing.T
	unnamed func(string, fs.FileMode) *os.File
}

// inFolders calls f with drafts that have a name from the start, and with those of this system.
func inFolders(t *testing.T, f func(folder)) {
	defer syscall.Umask(syscall.Umask(0o027))
	for name, unnamed := range map[string]func(string, fs.FileMode) *os.File{"native": createUnnamed, "named": func(string, fs.FileMode) *os.File { return nil }} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			f(folder{t, unnamed})
		})
	}
}

func (f folder) need(errs ...error) {
	f.Helper()
	if err := errors.Join(errs...); err != nil {
		f.Fatal(err)
	}
}

// draft returns one that holds "new".
func (f folder) draft(path string) *Draft {
	f.Helper()
	d := new(Draft)
	f.need(d.create(path, f.unnamed))
	_, err := d.File.WriteString("new")
	f.need(err, d.Sync())
	return d
}

func (f folder) replace(path string) {
	f.Helper()
	d := f.draft(path)
	defer d.Discard()
	f.need(d.Commit())
}

func (f folder) want(path, content string, mode fs.FileMode) {
	f.Helper()
	got, readErr := os.ReadFile(path)
	info, statErr := os.Lstat(path)
	if f.need(readErr, statErr); string(got) != content || info.Mode() != mode {
		f.Errorf("%.20s holds %q and has the mode %v; want %q and %v", path, got, info.Mode(), content, mode)
	}
}

func (f folder) wantOnly(names ...string) {
	f.Helper()
	if got, err := fs.Glob(os.DirFS("."), "*"); err != nil || !slices.Equal(got, names) {
		f.Errorf("the folder holds %q, want %q", got, names)
	}
}

func TestANewFileHasTheUmasksModeAndAnOldOneKeepsItsOwn(t *testing.T) {
	inFolders(t, func(f folder) {
		name := strings.Repeat("n", 255)
		f.replace(name)
		f.want(name, "new", 0o640)
		for _, mode := range []fs.FileMode{0o600, 0o777, 0o444} {
			f.need(os.Chmod(name, mode))
			f.replace(name)
			f.want(name, "new", mode)
		}
		f.wantOnly(name)
	})
}

func TestADraftChangesNothingUntilItIsCommitted(t *testing.T) {
	inFolders(t, func(f folder) {
		f.need(os.WriteFile("a", []byte("old"), 0o600))
		d := f.draft("a")
		if info, err := d.File.Stat(); err != nil || info.Mode() != 0o600 {
			f.Errorf("others may read the draft of a private file: %v", err)
		}
		f.want("a", "old", 0o600)
		d.Discard()
		f.want("a", "old", 0o600)
		f.wantOnly("a")
	})
}

func TestAFailedRenameLeavesNoTemporaryFile(t *testing.T) {
	inFolders(t, func(f folder) {
		d := f.draft("a")
		if f.need(os.Mkdir("a", 0o700)); d.Commit() == nil {
			f.Error("a directory was replaced")
		}
		d.Discard()
		f.wantOnly("a")
	})
}

func TestSymbolicLinksAreFollowedAndKept(t *testing.T) {
	inFolders(t, func(f folder) {
		f.need(os.MkdirAll("far/inner", 0o700), os.Symlink("far/inner", "near"), os.Symlink("../target", "near/second"), os.Symlink("near/second", "first"))
		f.replace("first") // whose target is yet to be
		f.want("far/target", "new", 0o640)
		f.need(os.WriteFile("far/target", []byte("old"), 0), os.Chmod("far/target", 0o604))
		f.replace("first")
		f.want("far/target", "new", 0o604)
		f.wantOnly("far", "first", "near")
	})
}

func TestAPathToNoRegularFileIsRefusedAtOnce(t *testing.T) {
	inFolders(t, func(f folder) {
		f.need(os.Symlink("loop", "loop"), os.Symlink(".", "here"), os.WriteFile("a", nil, 0o600))
		for path, want := range map[string]error{
			".": ErrNotRegular, "here": ErrNotRegular, "loop": ErrNotRegular, "": fs.ErrNotExist, "missing/": fs.ErrNotExist,
			"a/b": syscall.ENOTDIR, strings.Repeat("n", 300): syscall.ENAMETOOLONG,
		} {
			var d Draft
			if err := d.create(path, f.unnamed); !errors.Is(err, want) {
				f.Errorf("%.20q: got %v, want %v", path, err, want)
			}
			d.Discard()
		}
		f.wantOnly("a", "here", "loop")
	})
}
