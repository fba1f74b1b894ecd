package nvrtc

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

const (
	oldestMajor = 11
	turing      = 75 // the oldest architecture that NVRTC 13 knows
)

// Find returns an installation that suits a driver for the given major version of CUDA, and a device
// of the given architecture (90 is sm_90), or else nil. It only looks at files, since the library is
// slow to load.
func Find(driverMajor, arch int) *Compiler {
	newest := driverMajor
	if arch < turing {
		newest = min(newest, 12)
	}
	for _, folder := range folders() {
		for major := newest; major >= oldestMajor; major-- {
			path := filepath.Join(folder, fileName(major))
			if file, err := os.Stat(path); err == nil && file.Mode().IsRegular() {
				return &Compiler{path: path, file: file}
			}
		}
	}
	return nil
}

// fileName returns the name that the library has had throughout a major version, and for 11 since 11.2.
func fileName(major int) string {
	switch {
	case runtime.GOOS == "windows" && major == 11:
		return "nvrtc64_112_0.dll"
	case runtime.GOOS == "windows":
		return fmt.Sprintf("nvrtc64_%d0_0.dll", major)
	case major == 11:
		return "libnvrtc.so.11.2"
	}
	return fmt.Sprint("libnvrtc.so.", major)
}

// folders lists where the library may be, with what the user has chosen first. None is relative, since
// anyone may write to the working folder.
func folders() (list []string) {
	add := func(root string, below ...string) {
		for _, sub := range below {
			if filepath.IsAbs(root) {
				list = append(list, filepath.Join(root, sub))
			}
		}
	}
	toolkit := []string{"lib64", "lib"}
	if runtime.GOOS == "windows" {
		toolkit = []string{"bin/x64", "bin", "Library/bin"}
	}
	add(os.Getenv("CUDA_HOME"), toolkit...)
	add(os.Getenv("CUDA_PATH"), toolkit...)
	for _, folder := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		add(folder, ".")
	}
	add(os.Getenv("CONDA_PREFIX"), toolkit...)
	add("/usr/local/cuda", toolkit...)
	add("/opt/cuda", toolkit...)
	add("/usr", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64", "lib")
	return list
}

// headers returns the folder of the toolkit's headers, such as cuda_fp16.h, or "" if there is none.
func (c *Compiler) headers() string {
	path, err := filepath.EvalSymlinks(c.path)
	if err != nil {
		return ""
	}
	for _, relative := range []string{"../include", "../../include"} {
		folder := filepath.Join(filepath.Dir(path), relative)
		if _, err := os.Stat(filepath.Join(folder, "cuda_fp16.h")); err == nil {
			return folder
		}
	}
	return ""
}
