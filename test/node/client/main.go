// Command client writes to Redis until a file says to stop, and then reads back what was acknowledged.
// It runs in a pod, and reports in that pod's termination message.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"strings"
	"time"
)

const (
	interval = 20 * time.Millisecond
	timeout  = 10 * time.Second
)

type report struct {
	Acknowledged, Lost int
	// LongestPause is the longest time between two writes that were accepted.
	LongestPause time.Duration
}

// connection is made again after any error. A demoted primary keeps its clients, and only refuses their writes.
type connection struct {
	address string
	conn    net.Conn
	replies *bufio.Reader
}

// ask sends a command whose reply is a number.
func (c *connection) ask(command string) (string, error) {
	if c.conn == nil {
		conn, err := net.DialTimeout("tcp", c.address, timeout)
		if err != nil {
			return "", err
		}
		c.conn, c.replies = conn, bufio.NewReader(conn)
		if _, err := c.exchange("AUTH " + os.Getenv("password")); err != nil {
			return "", err
		}
	}
	return c.exchange(command)
}

func (c *connection) exchange(command string) (string, error) {
	deadlineErr := c.conn.SetDeadline(time.Now().Add(timeout))
	_, writeErr := fmt.Fprintf(c.conn, "%s\r\n", command)
	reply, readErr := c.replies.ReadString('\n')
	err := errors.Join(deadlineErr, writeErr, readErr)
	if strings.HasPrefix(reply, "-") {
		err = errors.New(reply)
	}
	if err != nil {
		err = errors.Join(err, c.conn.Close())
		c.conn = nil
	}
	return strings.TrimSpace(reply), err
}

func main() {
	redis, stopFile := &connection{address: os.Args[1]}, os.Args[2]
	var result report
	var written []int
	var lastWrite time.Time
	for number := 0; ; number++ {
		if text, _ := os.ReadFile(stopFile); len(text) > 0 { // The kubelet replaces the file, so it may be missing for a moment.
			break
		}
		if _, err := redis.ask(fmt.Sprint("SADD written ", number)); err == nil {
			written = append(written, number)
			result.LongestPause = max(result.LongestPause, since(lastWrite))
			lastWrite = time.Now()
		}
		time.Sleep(interval)
	}
	result.LongestPause = max(result.LongestPause, since(lastWrite))

	result.Acknowledged = len(written)
	for _, number := range written {
		reply, err := redis.ask(fmt.Sprint("SISMEMBER written ", number))
		if err != nil {
			log.Fatal(err)
		}
		if reply != ":1" {
			result.Lost++
		}
	}
	text, _ := json.Marshal(result) // This cannot fail for numbers.
	if err := os.WriteFile("/dev/termination-log", text, 0o644); err != nil {
		log.Fatal(err)
	}
}

// since is zero before the first write.
func since(lastWrite time.Time) time.Duration {
	if lastWrite.IsZero() {
		return 0
	}
	return time.Since(lastWrite)
}
