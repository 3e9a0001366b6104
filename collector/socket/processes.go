package socket

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// owner is the process that holds a socket or, where /proc does not say, its user and cgroup.
type owner struct {
	pid    int
	uid    uint32
	cgroup uint64
}

// holder is an owner and what is known of it.
type holder struct {
	owner
	polltune, broker bool
	// other is set for a process that is not the one asked for, nor one of its descendants.
	other bool
	// besidePolltune is set if the process is unknown, and another polltune runs as the same user.
	besidePolltune bool
}

// processes finds out from /proc who holds sockets.
type processes struct {
	root string
	// pid is the process asked for, or 0.
	pid int
	// likely are the processes that held sockets last time. Trying them first usually ends the search.
	likely []int
}

// status is what /proc tells anyone about a process.
type status struct {
	name   string
	parent int
	uid    uint32
}

func (s status) polltune() bool { return strings.HasPrefix(s.name, "polltune") }

// identify returns the holder of each connection, by inode.
func (p *processes) identify(connections []connection) map[uint32]holder {
	wanted := map[uint32]bool{}
	for _, c := range connections {
		wanted[c.inode] = true
	}
	delete(wanted, 0)
	holders := map[uint32]holder{}
	closedPolltunes := map[uint32]bool{} // by uid
	var found []int
	tried := map[int]bool{}
	search := func(pids []int) {
		for _, pid := range pids {
			if len(wanted) == 0 || tried[pid] {
				continue
			}
			tried[pid] = true
			inodes, err := p.sockets(pid, wanted)
			if err != nil {
				if status, err := p.status(pid); err == nil && status.polltune() && p.sharesNetwork(pid) {
					closedPolltunes[status.uid] = true
				}
			}
			if len(inodes) == 0 {
				continue
			}
			found = append(found, pid)
			h := p.describe(pid)
			for _, inode := range inodes {
				holders[inode] = h
			}
		}
	}
	search(append([]int{p.self()}, p.likely...))
	if len(wanted) > 0 {
		search(p.all())
	}
	p.likely = found

	asked, _ := p.status(p.pid)
	_, closed := p.sockets(p.pid, nil)
	for _, c := range connections {
		if _, known := holders[c.inode]; !known {
			holders[c.inode] = holder{
				owner:          owner{uid: c.uid, cgroup: c.cgroup},
				other:          p.pid != 0 && (closed == nil || c.uid != asked.uid),
				besidePolltune: closedPolltunes[c.uid],
			}
		}
	}
	return holders
}

// check fails if the process asked for is not there.
func (p *processes) check() error {
	if p.pid == 0 {
		return nil
	}
	if _, err := p.status(p.pid); err != nil {
		return fmt.Errorf("%w: process %d has ended or is hidden", ErrNoConsumer, p.pid)
	}
	return nil
}

func (p *processes) describe(pid int) holder {
	status, _ := p.status(pid) // a process that has just ended is nobody in particular
	arguments, _ := os.ReadFile(p.path(pid, "cmdline"))
	return holder{
		owner:    owner{pid: pid},
		polltune: pid == p.self() || status.polltune(),
		broker:   bytes.Contains(arguments, []byte("\x00kafka.Kafka\x00")),
		other:    p.pid != 0 && !p.descends(pid),
	}
}

// sharesNetwork compares a file that each network namespace has one of, and that anyone may see.
func (p *processes) sharesNetwork(pid int) bool {
	ours, _ := os.Stat(p.path(p.self(), "net/dev"))
	theirs, _ := os.Stat(p.path(pid, "net/dev"))
	return os.SameFile(ours, theirs)
}

func (p *processes) descends(pid int) bool {
	const deepest = 32
	for range deepest {
		if pid == p.pid {
			return true
		}
		status, err := p.status(pid)
		if err != nil {
			break
		}
		pid = status.parent
	}
	return false
}

// sockets returns those of the wanted inodes that the process holds, and strikes them off.
func (p *processes) sockets(pid int, wanted map[uint32]bool) ([]uint32, error) {
	dir, err := os.Open(p.path(pid, "fd"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	descriptors, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	var held []uint32
	for _, descriptor := range descriptors {
		link, err := os.Readlink(filepath.Join(dir.Name(), descriptor))
		if os.IsPermission(err) { // root without CAP_SYS_PTRACE can list the links but not read them
			return nil, err
		}
		if number, isSocket := strings.CutPrefix(link, "socket:["); isSocket {
			if inode, err := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 32); err == nil && wanted[uint32(inode)] {
				held = append(held, uint32(inode))
				delete(wanted, uint32(inode))
			}
		}
		if len(wanted) == 0 {
			break
		}
	}
	return held, nil
}

func (p *processes) status(pid int) (status, error) {
	text, err := os.ReadFile(p.path(pid, "status"))
	var s status
	for line := range strings.Lines(string(text)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case fields[0] == "Name:":
			s.name = fields[1]
		case fields[0] == "PPid:":
			s.parent, _ = strconv.Atoi(fields[1])
		case fields[0] == "Uid:": // the last is the one that new sockets get
			uid, _ := strconv.ParseUint(fields[len(fields)-1], 10, 32)
			s.uid = uint32(uid)
		}
	}
	return s, err
}

// self is polltune's own pid as this /proc numbers it.
func (p *processes) self() int {
	link, _ := os.Readlink(filepath.Join(p.root, "self"))
	pid, _ := strconv.Atoi(link)
	return pid
}

// all lists the processes, newest first.
func (p *processes) all() []int {
	entries, _ := os.ReadDir(p.root) // without /proc, every socket has an unknown holder
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	slices.Reverse(pids)
	return pids
}

func (p *processes) path(pid int, name string) string {
	return filepath.Join(p.root, strconv.Itoa(pid), name)
}
