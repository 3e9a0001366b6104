package jvm

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/polltune/polltune/collector"
)

// agentHost is where every agent listens, on a free port. An address of its own within
// loopback lets a sidecar find it with no shared folder or process namespace.
var agentHost = netip.MustParseAddr("127.112.116.1")

// listener is an agent's socket.
type listener struct {
	port  uint16
	inode uint64
	// identified is set once it is known to be in the process that is meant.
	identified bool
}

func (s *Source) connect(ctx context.Context, request collector.Request) (*connection, error) {
	found := s.find(request)
	loads := s.jar != nil && !slices.ContainsFunc(found, func(l listener) bool { return l.identified })
	if loads {
		if err := s.attach(ctx); err != nil {
			return nil, fmt.Errorf("cannot attach to process %d: %w", s.pid, err)
		}
		if found = s.find(request); len(found) == 0 {
			s.refusal = errors.New("the agent was loaded, but could not listen on loopback; the JVM's standard error says why")
			return nil, s.refusal
		}
	}
	s.attachable = len(found) == 0 && s.pid != 0 && checkHotSpot(s.pid) == nil
	switch {
	case len(found) == 0:
		return nil, ErrNoAgent
	case len(found) > 1:
		return nil, fmt.Errorf("%d JVMs here run the agent: choose one with --pid, as the user that runs it", len(found))
	}
	conn, err := dial(s.pid, netip.AddrPortFrom(agentHost, found[0].port))
	if err != nil {
		return nil, fmt.Errorf("connect to the agent: %w", err)
	}
	return &connection{Conn: conn, identified: found[0].identified, loaded: loads}, nil
}

// find lists the agents that may be the one meant, without touching any.
func (s *Source) find(request collector.Request) []listener {
	if s.pid != 0 {
		found := listeners(strconv.Itoa(s.pid))
		if len(found) == 0 {
			return nil
		}
		held, err := socketsOf(s.pid)
		if err != nil {
			return found
		}
		for _, l := range found {
			if l.identified = held[l.inode]; l.identified {
				return []listener{l}
			}
		}
		return nil
	}
	// Even the start of the kernel's tables takes 4 ms, which is a tenth of a collection of 10,000 lag series.
	if request.NobodyHere {
		return nil
	}
	found := listeners("self")
	if len(found) == 0 {
		return nil
	}
	// An agent stays a candidate when its process is hidden from us, as in another container of the pod.
	toBrokers := socketsTo(slices.Concat(request.Seeds, request.Brokers))
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if held, _ := socketsOf(process.PID); !slices.ContainsFunc(toBrokers, func(inode uint64) bool { return held[inode] }) {
			found = slices.DeleteFunc(found, func(l listener) bool { return held[l.inode] })
		}
	}
	return found
}

// listeners returns the agents in a process's network namespace. This runs at each collection until
// one is found, so it reads only the start of the kernel's tables, where the listening sockets are.
func listeners(process string) (found []listener) {
	const listening, localField, stateField, inodeField = "0A", 1, 3, 9
	host := fmt.Sprintf("%08X", binary.NativeEndian.Uint32(agentHost.AsSlice()))
	// Java binds an IPv4 address on an IPv6 socket, where the kernel has those.
	for _, table := range []string{"tcp", "tcp6"} {
		file, err := os.Open("/proc/" + process + "/net/" + table)
		if err != nil {
			continue
		}
		lines := bufio.NewScanner(file)
		for lines.Scan(); lines.Scan(); {
			fields := strings.Fields(lines.Text())
			if len(fields) <= inodeField || fields[stateField] != listening {
				break
			}
			if _, portText, ours := strings.Cut(fields[localField], host+":"); ours {
				port, _ := strconv.ParseUint(portText, 16, 16)
				inode, _ := strconv.ParseUint(fields[inodeField], 10, 64)
				found = append(found, listener{port: uint16(port), inode: inode})
			}
		}
		file.Close()
	}
	return found
}

// socketsOf returns the inodes of a process's sockets.
func socketsOf(pid int) (map[uint64]bool, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return nil, err
	}
	targets, err := process.FileDescriptorTargets()
	inodes := map[uint64]bool{}
	for _, target := range targets {
		if number, ok := strings.CutPrefix(target, "socket:["); ok {
			inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64)
			inodes[inode] = true
		}
	}
	return inodes, err
}

// socketsTo returns the inodes of the connections to any of the brokers' ports.
func socketsTo(brokers []string) (inodes []uint64) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	v4, _ := proc.NetTCP()  //nolint:staticcheck // It is read only while an agent waits to be matched.
	v6, _ := proc.NetTCP6() //nolint:staticcheck // As above.
	for _, socket := range slices.Concat(v4, v6) {
		port := ":" + strconv.FormatUint(socket.RemPort, 10)
		if slices.ContainsFunc(brokers, func(broker string) bool { return strings.HasSuffix(broker, port) }) {
			inodes = append(inodes, socket.Inode)
		}
	}
	return inodes
}

// dial connects from the process's own network namespace, which differs from ours when polltune runs on a container's host.
func dial(pid int, address netip.AddrPort) (conn net.Conn, err error) {
	connect := func() { conn, err = net.DialTimeout("tcp", address.String(), attachTimeout) }
	path := fmt.Sprintf("/proc/%d/ns/net", pid)
	theirs, unseen := os.Readlink(path)
	if ours, _ := os.Readlink("/proc/thread-self/ns/net"); unseen != nil || ours == theirs {
		connect()
		return conn, err
	}
	namespace, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // and never unlocked, so that the thread ends with the goroutine
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			err = fmt.Errorf("the JVM has another network namespace: run polltune in its pod, or as root: %w", err)
			return
		}
		connect()
	}()
	<-done
	return conn, err
}
