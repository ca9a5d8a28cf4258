package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"os/exec"
	"strconv"

	"example.com/shop/store"
)

type Server struct{ items *store.Store }

type Job struct {
	Command string
	Count   int
}

func (j Job) cleared() { j.Command = "true" }

func (s *Server) search(w http.ResponseWriter, r *http.Request) {
	s.items.Find(r.URL.Query().Get("name"))
	_ = s.items.Save() // => real supported the error is ignored
}

func run(w http.ResponseWriter, r *http.Request) {
	var job Job
	json.NewDecoder(r.Body).Decode(&job)
	job.cleared()
	exec.Command("sh", "-c", job.Command).Run() // => real supported command injection
}

func repeat(w http.ResponseWriter, r *http.Request) {
	var job Job
	json.NewDecoder(r.Body).Decode(&job)
	exec.Command("sh", "-c", "seq "+strconv.Itoa(job.Count)).Run() // => safe refuted command injection
}

func known(name string) error {
	switch name {
	case "date", "uptime":
		return nil
	}
	return errors.New("unknown")
}

func tool(w http.ResponseWriter, r *http.Request) {
	name := r.FormValue("name")
	if err := known(name); err != nil {
		return
	}
	exec.Command(name).Run() // => safe refuted command injection
}
