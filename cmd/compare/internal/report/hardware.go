package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/warrenmq/warren/cmd/internal/bench"
)

// Hardware describes this machine, and the disk that holds a folder.
func Hardware(dir string) (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	cpus, cpuErr := proc.CPUInfo()
	memory, memoryErr := proc.Meminfo()
	kernel, kernelErr := os.ReadFile("/proc/sys/kernel/osrelease")
	fsync, diskErr := fsyncMilliseconds(dir)
	if err := errors.Join(cpuErr, memoryErr, kernelErr, diskErr); err != nil {
		return "", fmt.Errorf("cannot describe the machine: %w", err)
	}
	return fmt.Sprintf("%d cores of %s, %.0f GiB, Linux %s, %s. An 8 KiB write and its fsync take %.1f ms at the median.",
		runtime.NumCPU(), cmp.Or(cpus[0].ModelName, runtime.GOARCH), float64(*memory.MemTotalBytes)/(1<<30),
		strings.TrimSpace(string(kernel)), runtime.Version(), fsync), nil
}

// StolenSeconds is how long the mean processor has waited for the host of this virtual machine, since it started.
func StolenSeconds() (float64, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	return stat.CPUTotal.Steal / float64(len(stat.CPU)), err
}

// fsyncMilliseconds times what most sets apart the systems that wait for the disk from those that do not.
func fsyncMilliseconds(dir string) (float64, error) {
	file, err := os.CreateTemp(dir, "fsync")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	times := bench.NewHistogram()
	page := make([]byte, 8<<10)
	for range 200 {
		start := time.Now()
		if _, err := file.Write(page); err != nil {
			return 0, err
		}
		if err := file.Sync(); err != nil {
			return 0, err
		}
		times.Record(time.Since(start))
	}
	return times.Latency().P50, nil
}
