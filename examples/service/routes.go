package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spindle/spindle/counters"
)

const maxText = 8 << 20

var (
	wordsSeen = counters.Must(counters.NewCount("words", "", "Words in the texts that were posted."))
	inFlight  = counters.Must(counters.NewGauge("texts/in-flight", "", "Texts being received or counted now."))
	textTime  = counters.Must(counters.NewTimer("texts/post", "Time to receive and count a text."))
)

func (x *index) addRoutes(routes *http.ServeMux) {
	routes.HandleFunc("POST /texts", x.postText)
	routes.HandleFunc("GET /words/{word}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, x.count(r.PathValue("word")))
	})
}

func (x *index) postText(w http.ResponseWriter, r *http.Request) {
	defer textTime.RecordSince(time.Now())
	inFlight.Add(1)
	defer inFlight.Add(-1)

	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxText))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		http.Error(w, fmt.Sprintf("a text may have %d MiB", maxText>>20), http.StatusRequestEntityTooLarge)
		return
	}
	if err != nil {
		http.Error(w, "read the text: "+err.Error(), http.StatusBadRequest)
		return
	}
	number, words, err := x.add(r.Context(), string(text))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprintf(w, "text %d has %d words\n", number, words)
}
