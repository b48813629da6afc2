package localpg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// releases are the builds whose checksums embedded-postgres pins, by major version.
var releases = map[int]embedded.PostgresVersion{
	anyMajor: embedded.V18,
	15:       embedded.V15,
	16:       embedded.V16,
	17:       embedded.V17,
	18:       embedded.V18,
}

const downloadPatience = 15 * time.Minute

// downloader fetches PostgreSQL once, into a cache.
type downloader struct {
	cacheDir string
	progress io.Writer
	// mirror replaces the publisher's address when set.
	mirror string
}

func cacheDir(as account) string {
	if as.isOtherUser() {
		// Root's own cache is out of that user's reach.
		return "/var/cache/warren-postgres"
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "" // the provider reports it
	}
	return filepath.Join(base, "warren", "postgres")
}

// fetch returns the folder of the downloaded programs.
func (d downloader) fetch(ctx context.Context, wanted int, as account) (string, error) {
	dir, err := d.install(ctx, wanted, as)
	if err == nil {
		_, err = inspect(ctx, dir, wanted, as)
	}
	switch {
	case err == nil:
		return dir, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	}
	missing := fmt.Sprintf("PostgreSQL %d or newer", oldestMajor)
	if wanted != anyMajor {
		missing = fmt.Sprintf("PostgreSQL %d, which the data needs,", wanted)
	}
	return "", fmt.Errorf("%s was not found and its download failed (%w): install it, set %s to its bin folder, or pass --database-url",
		missing, err, BinVariable)
}

func (d downloader) install(ctx context.Context, wanted int, as account) (string, error) {
	version, known := releases[wanted]
	if !known {
		return "", errors.New("no build of that version is known")
	}
	provider := embedded.DownloadProvider{
		CacheDir: d.cacheDir,
		BaseURL:  d.mirror,
		Client:   &http.Client{Timeout: downloadPatience, Transport: progressTransport{d.progress, version}},
	}
	installed, err := provider.Acquire(ctx, embedded.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return "", err
	}
	if as.isOtherUser() {
		err = shareWithAll(d.cacheDir)
	}
	// The lease only guards against pruning, which nothing does to this cache.
	return filepath.Join(installed.Dir, "bin"), errors.Join(err, installed.Release())
}

// shareWithAll lets every user read and run the cached programs, which the provider keeps private.
func shareWithAll(cache string) error {
	return filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		readAndRun := info.Mode().Perm() & 0o500
		return os.Chmod(path, info.Mode().Perm()|readAndRun>>3|readAndRun>>6)
	})
}

// progressTransport reports how far a download has come.
type progressTransport struct {
	out     io.Writer
	version embedded.PostgresVersion
}

func (t progressTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if isRedirect := request.Response != nil; !isRedirect {
		_, _ = fmt.Fprintf(t.out, "Downloading PostgreSQL %s from %s\n", t.version, request.URL.Host)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusOK && response.ContentLength > 0 {
		response.Body = &progressBody{ReadCloser: response.Body, out: t.out, total: response.ContentLength}
	}
	return response, err
}

type progressBody struct {
	io.ReadCloser
	out         io.Writer
	read, total int64
}

// Read writes a line for each tenth, which suits a log as well as a terminal.
func (b *progressBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	before := b.read * 10 / b.total
	b.read += int64(n)
	if tenths := b.read * 10 / b.total; tenths > before {
		_, _ = fmt.Fprintf(b.out, "  %3d%% of %.1f MB\n", tenths*10, float64(b.total)/1e6)
	}
	return n, err
}
