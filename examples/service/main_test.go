//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

var client = &http.Client{Timeout: testenv.Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// startService returns the running example and its address.
func startService(t *testing.T, args ...string) (*testenv.Child, string) {
	child := testenv.NewChild(t, main, append(args, "--listen=:0", "--threads=2")...)
	child.AwaitStderr(t, "\n")
	address, found := strings.CutPrefix(strings.TrimSpace(fmt.Sprint(child.Stderr)), "listening on http://")
	require.True(t, found, address)
	require.Regexp(t, `^127\.0\.0\.1:\d+$`, address)
	return child, address
}

func send(t *testing.T, method, address string, body io.Reader) (status int, text string) {
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+address, body)
	if !assert.NoError(t, err) {
		return 0, ""
	}
	response, err := client.Do(request)
	if !assert.NoError(t, err) {
		return 0, ""
	}
	defer response.Body.Close()
	all, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	return response.StatusCode, string(all)
}

func get(t *testing.T, address string) string {
	_, text := send(t, "GET", address, nil)
	return text
}

func TestARequestInProgressOutlivesSIGTERM(t *testing.T) {
	child, address := startService(t, "--print-counter=/user/words")
	_, answer := send(t, "POST", address+"/texts", strings.NewReader("\ufeffThe cat,\r\nthe hat\xff."))
	require.Equal(t, "text 1 has 4 words\n", answer)
	require.Equal(t, "2\n", get(t, address+"/words/THE"))
	status, _ := send(t, "POST", address+"/texts", strings.NewReader(strings.Repeat("a", maxText+1)))
	require.Equal(t, http.StatusRequestEntityTooLarge, status)

	body, typing := io.Pipe()
	defer typing.Close()
	answered := make(chan string, 1)
	go func() {
		_, answer := send(t, "POST", address+"/texts", body)
		answered <- answer
	}()
	_, _ = io.WriteString(typing, "last ")
	testenv.Await(t, "only that request is in flight", func() bool {
		metrics := get(t, address+"/metrics")
		return strings.Contains(metrics, `_count{counter="texts/post"} 2`+"\n") && strings.Contains(metrics, `{counter="texts/in-flight"} 1`+"\n")
	})
	require.Contains(t, get(t, address+"/counters?counter=/user/words"), `"value":4`)
	require.NoError(t, child.Process.Signal(syscall.SIGTERM))
	testenv.Await(t, "the service stops listening", func() bool {
		connection, err := net.Dial("tcp", address)
		return err != nil || connection.Close() != nil
	})
	_, _ = io.WriteString(typing, "words")
	require.NoError(t, typing.Close())
	require.Equal(t, "text 2 has 2 words\n", <-answered)

	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.Regexp(t, `/words,1,[0-9.]+,\[s],6\n`, got.Stdout)
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for arg, want := range map[string]string{"--listen=here": "is not PORT", "8080": "as --listen=:8080"} {
		t.Run(arg, func(t *testing.T) {
			got := testenv.NewChild(t, main, arg).Outcome(t)
			require.Equal(t, 1, got.Status)
			require.Contains(t, got.Stderr, want)
		})
	}
}

func TestPrometheusFindsTheHottestLock(t *testing.T) {
	for _, name := range []string{"prometheus", "promtool"} {
		if _, err := exec.LookPath(name); err != nil {
			require.NotEqual(t, "true", os.Getenv("CI"), "CI needs %s", name)
			t.Skip("needs", name)
		}
	}
	child, address := startService(t)
	server := startPrometheus(t, address)

	text := strings.Repeat(strings.Repeat("so it goes ", 20)+"\n", 2000)
	texts := 0
	post := func() {
		var clients sync.WaitGroup
		for range 2 {
			clients.Go(func() { send(t, "POST", address+"/texts", strings.NewReader(text)) })
		}
		clients.Wait()
		texts += 2
	}
	testenv.Await(t, "Prometheus has scraped", func() bool {
		time.Sleep(100 * time.Millisecond)
		return len(query(t, server, "spindle_uptime_seconds")) > 0
	})
	queries := documentedQueries(t)
	var hottest []series
	testenv.Await(t, "Prometheus has seen a lock's wait grow", func() bool {
		post()
		hottest = query(t, server, "topk(1, ("+queries["The locks with the most waiting"]+") > 0.01)")
		return len(hottest) > 0
	})
	require.Equal(t, "words", hottest[0].Metric["lock"])
	testenv.Await(t, "Prometheus has the exact number of words", func() bool {
		time.Sleep(20 * time.Millisecond)
		return len(query(t, server, fmt.Sprint("sum(spindle_user_words_total) == ", texts*2000*60))) > 0
	})
	for question, expression := range queries {
		testenv.Await(t, "there is an answer to: "+question, func() bool {
			answered := len(query(t, server, expression)) > 0
			if !answered {
				post()
			}
			return answered
		})
	}

	check := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	check.Stdin = strings.NewReader(get(t, address+"/metrics"))
	complaints, err := check.CombinedOutput()
	require.NoError(t, err, string(complaints))
	require.Empty(t, string(complaints))

	require.NoError(t, child.Process.Signal(os.Interrupt))
	require.Zero(t, child.Outcome(t).Status)
}

// documentedQueries returns the PromQL of the manual, by the comment above each.
func documentedQueries(t *testing.T) map[string]string {
	page, err := os.ReadFile("../../docs/monitoring.md")
	require.NoError(t, err)
	queries := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^# (.*)\n(.*spindle_.*)$`).FindAllStringSubmatch(string(page), -1) {
		queries[match[1]] = match[2]
	}
	require.Greater(t, len(queries), 5)
	return queries
}

// startPrometheus returns the address of a server that scrapes target.
func startPrometheus(t *testing.T, target string) (address string) {
	dir := t.TempDir()
	config := filepath.Join(dir, "prometheus.yml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
scrape_configs:
- job_name: service
  scrape_interval: 500ms
  static_configs: [{targets: [%q]}]
`, target), 0o644))
	log, err := os.Create(filepath.Join(dir, "log"))
	require.NoError(t, err)
	defer log.Close()
	command := exec.Command("prometheus",
		"--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address=127.0.0.1:0")
	command.Stderr = log
	require.NoError(t, command.Start())
	var logged []byte
	t.Cleanup(func() {
		_, _ = command.Process.Kill(), command.Wait()
		if t.Failed() {
			t.Logf("Prometheus began with:\n%s", logged)
		}
	})
	listening := regexp.MustCompile(`Listening on.* address=(127\.0\.0\.1:\d+)`)
	testenv.Await(t, "Prometheus is ready", func() bool {
		time.Sleep(20 * time.Millisecond)
		logged, _ = os.ReadFile(log.Name())
		return listening.Match(logged) && strings.Contains(string(logged), "Server is ready")
	})
	return string(listening.FindSubmatch(logged)[1])
}

type series struct{ Metric map[string]string }

func query(t *testing.T, server, expression string) []series {
	status, text := send(t, "GET", server+"/api/v1/query?query="+url.QueryEscape(expression), nil)
	require.Equal(t, http.StatusOK, status, text)
	var answer struct{ Data struct{ Result []series } }
	require.NoError(t, json.Unmarshal([]byte(text), &answer))
	return answer.Data.Result
}
