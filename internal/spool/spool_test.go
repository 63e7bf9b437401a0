package spool

import (
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type plain struct {
	Flag    bool
	Number  int64
	Small   uint8
	Short   int16
	Share   float64
	Names   []string
	Stream  *int64
	Parts   [2]int32
	Settled map[string]*float64
	Inner   []struct{ Name, Site string }
}

func checkCopies[T any](t interface{ Fatalf(string, ...any) }, s *Spool[T], values []T) {
	var keys []Key
	for i := range values {
		key, err := s.Add(&values[i])
		if err != nil {
			t.Fatalf("%v", err)
		}
		keys = append(keys, key)
	}
	for i, key := range keys {
		got, err := s.Get(key)
		if err != nil || !reflect.DeepEqual(*got, values[i]) {
			t.Fatalf("value %d came back changed, with the error %v", i, err)
		}
	}
}

func TestCopiesAreExact(t *testing.T) {
	checkCopies(t, new(Spool[plain]), []plain{{}, {Names: []string{}, Stream: new(int64(0))}})
	rapid.Check(t, func(t *rapid.T) {
		checkCopies(t, new(Spool[plain]), rapid.SliceOfN(rapid.Make[plain](), 1, 4).Draw(t, "values"))
	})
}

type tree struct {
	Name     string
	Children []tree
}

func TestAppendingToACopyChangesNoOtherPartOfIt(t *testing.T) {
	want := tree{Children: []tree{{Children: []tree{{Name: "first"}}}, {Children: []tree{{Name: "second"}}}}}
	var s Spool[tree]
	key, err := s.Add(&want)
	if err != nil {
		t.Fatal(err)
	}
	got, err := s.Get(key)
	if err != nil {
		t.Fatal(err)
	}
	runtime.GC()
	_ = append(got.Children[0].Children, tree{Name: "added"})
	if !reflect.DeepEqual(*got, want) {
		t.Errorf("got %v, want %v", *got, want)
	}
}

func TestMuchDataGoesToAFileThatCloseRemoves(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	var s Spool[string]
	checkCopies(t, &s, []string{strings.Repeat("a", maxHeldBytes/2), strings.Repeat("b", maxHeldBytes), "c"})
	if len(s.held) > maxHeldBytes {
		t.Errorf("%d bytes are in memory", len(s.held))
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestOnlyMuchDataNeedsATemporaryFolder(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var s Spool[string]
	checkCopies(t, &s, []string{"little"})
	if _, err := s.Add(new(strings.Repeat("a", maxHeldBytes))); err == nil {
		t.Error("a value was stored in a missing folder")
	}
}
