package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/oncebird/bird"
)

// This file has what a program would write without this library.

// plainRead fetches an answer with net/http, and decodes it with encoding/json.
func plainRead[Answer any](s setup) func() {
	client := &http.Client{Transport: s.transport}
	return func() { plainCall[Answer](client, http.MethodGet, http.NoBody) }
}

// plainWrite is plainRead with a body to encode.
func plainWrite[Answer, Body any](s setup, body Body) func() {
	client := &http.Client{Transport: s.transport}
	return func() { plainCall[Answer](client, http.MethodPost, bytes.NewReader(must(json.Marshal(body)))) }
}

// plainJob is plainWrite for a body that is stored as JSON first, and read back.
func plainJob[Answer, Body any](s setup, body Body) func() {
	client := &http.Client{Transport: s.transport}
	return func() {
		var stored Body
		check(json.Unmarshal(must(json.Marshal(body)), &stored))
		plainCall[Answer](client, http.MethodPost, bytes.NewReader(must(json.Marshal(stored))))
	}
}

func plainCall[Answer any](client *http.Client, method string, body io.Reader) {
	ctx, cancel := context.WithTimeout(context.Background(), attemptTimeout)
	defer cancel()
	req := must(http.NewRequestWithContext(ctx, method, nowhere+"/v1/email/messages", body))
	authorize(req.Header)
	resp, err := client.Do(req)
	check(err)
	defer resp.Body.Close()
	check(json.NewDecoder(resp.Body).Decode(new(Answer)))
}

// wireMessage has the members of a message of any channel.
type wireMessage struct {
	From      string         `json:"from,omitempty"`
	To        []string       `json:"to"`
	ReplyTo   []string       `json:"reply_to,omitempty"`
	Subject   string         `json:"subject,omitempty"`
	HTML      string         `json:"html,omitempty"`
	Text      string         `json:"text,omitempty"`
	Template  *wireTemplate  `json:"template,omitempty"`
	Category  bird.Category  `json:"category,omitempty"`
	Tags      []bird.Tag     `json:"tags,omitempty"`
	Metadata  map[string]any `json:"metadata,omitempty"`
	Reference string         `json:"reference,omitempty"`
}

type wireTemplate struct {
	Slug       string         `json:"slug"`
	Language   string         `json:"language,omitempty"`
	Parameters map[string]any `json:"parameters,omitempty"`
}

type wireBatch struct {
	Messages []wireMessage `json:"messages"`
}

func wireInvoice(i int) wireMessage {
	p := invoice(i)
	return wireMessage{
		From: p.From, To: p.To, ReplyTo: p.ReplyTo, Subject: p.Subject, HTML: p.HTML, Text: p.Text,
		Category: p.Category, Tags: p.Tags, Metadata: p.Metadata, Reference: p.Reference,
	}
}

func wireSMS(i int) wireMessage {
	p := pickup(i)
	return wireMessage{From: p.From, To: []string{p.To}, Text: p.Text, Category: p.Category, Tags: p.Tags, Metadata: p.Metadata}
}
