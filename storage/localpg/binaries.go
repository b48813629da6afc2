package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const (
	// BinVariable names the folder of the PostgreSQL programs to use.
	BinVariable = "WARREN_POSTGRES_BIN"

	oldestMajor = 15
	// anyMajor is the version wanted when there is no data yet.
	anyMajor = 0
)

// installPlaces are where packages put the server programs, often off the PATH.
var installPlaces = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/usr/lib/postgresql[0-9]*/bin",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/opt/local/lib/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/Library/PostgreSQL/*/bin",
	`C:\Program Files\PostgreSQL\*\bin`,
}

// findBinaries returns a folder of PostgreSQL programs that can run data of the wanted version.
func findBinaries(ctx context.Context, options Options, wanted int, as account) (string, error) {
	if chosen := cmp.Or(options.BinDir, os.Getenv(BinVariable)); chosen != "" {
		dir, err := filepath.Abs(chosen)
		if err == nil {
			_, err = inspect(ctx, dir, wanted, as)
		}
		if err != nil {
			return "", fmt.Errorf("cannot use the PostgreSQL in %s (%s): %w", chosen, BinVariable, err)
		}
		return dir, nil
	}
	if dir := findInstalled(ctx, installPlaces, wanted, as); dir != "" {
		return dir, nil
	}
	return downloader{cacheDir: cacheDir(as), progress: options.Progress}.fetch(ctx, wanted, as)
}

// findInstalled prefers the PATH, then the newest version in the given places. It returns "" for none.
func findInstalled(ctx context.Context, places []string, wanted int, as account) string {
	if program, err := exec.LookPath("postgres"); err == nil {
		// The other programs are beside the real file, not always beside a link to it.
		if program, err = filepath.EvalSymlinks(program); err == nil {
			if _, err := inspect(ctx, filepath.Dir(program), wanted, as); err == nil {
				return filepath.Dir(program)
			}
		}
	}
	best, newest := "", 0
	for _, pattern := range places {
		dirs, _ := filepath.Glob(pattern)
		for _, dir := range dirs {
			if major, err := inspect(ctx, dir, wanted, as); err == nil && major > newest {
				best, newest = dir, major
			}
		}
	}
	return best
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// inspect returns the major version of the programs in dir, or why they will not do.
func inspect(ctx context.Context, dir string, wanted int, as account) (int, error) {
	for _, name := range []string{"postgres", "initdb"} {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return 0, fmt.Errorf("it has no %s program", name)
		}
	}
	output, err := as.command(ctx, filepath.Join(dir, "postgres"), "--version").CombinedOutput()
	if errors.Is(err, fs.ErrPermission) && as.isOtherUser() {
		return 0, errors.New("PostgreSQL never runs as root, and other users may not run it from there")
	}
	if err != nil {
		return 0, fmt.Errorf("it does not run: %w", explain(string(output), err))
	}
	match := versionLine.FindSubmatch(output)
	if match == nil {
		return 0, errors.New("its postgres program reports no version")
	}
	major, err := strconv.Atoi(string(match[1]))
	switch {
	case err != nil:
		return 0, err
	case wanted != anyMajor && major != wanted:
		return 0, fmt.Errorf("it is version %d, and the data needs version %d", major, wanted)
	case major < oldestMajor:
		return 0, fmt.Errorf("it is version %d, and Warren needs %d or newer", major, oldestMajor)
	}
	return major, nil
}
