package wire

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
)

// A message is one JSON value and then, if it has one, its attachment.

// maxMessage is far above an assignment with its files, which is the largest.
const maxMessage = 64 << 20

// Attachment is data that is too large to hold in memory. Whoever has the
// message closes it.
type Attachment struct {
	File *os.File `json:"-"`
}

func (a *Attachment) attachment() *Attachment { return a }

type attached interface{ attachment() *Attachment }

// Attach returns an attachment that holds what fill writes. It is a file
// without a name, so nothing is left of it however the process ends.
func Attach(fill func(io.Writer) error) (a Attachment, err error) {
	if a.File, err = os.CreateTemp("", "overstory-"); err != nil {
		return a, err
	}
	err = os.Remove(a.File.Name())
	if err == nil {
		err = fill(a.File)
	}
	if err != nil {
		a.Close()
	}
	return a, err
}

// Reader reads the attachment from its start.
func (a Attachment) Reader() io.Reader { return io.NewSectionReader(a.File, 0, math.MaxInt64) }

// Close frees the attachment.
func (a Attachment) Close() { _ = a.File.Close() } // it holds nothing that is to last

func encode[T any](message T) (io.Reader, error) {
	data, err := json.Marshal(message)
	if m, ok := any(&message).(attached); ok {
		return io.MultiReader(bytes.NewReader(data), m.attachment().Reader()), err
	}
	return bytes.NewReader(data), err
}

func decode[T any](r io.Reader) (message T, err error) {
	decoder := json.NewDecoder(io.LimitReader(r, maxMessage))
	err = decoder.Decode(&message)
	if m, ok := any(&message).(attached); ok && err == nil {
		*m.attachment(), err = Attach(func(w io.Writer) error {
			_, err := io.Copy(w, io.MultiReader(decoder.Buffered(), r))
			return err
		})
	}
	return message, err
}

// release closes a message's attachment, if it has one.
func release[T any](message T) {
	if m, ok := any(&message).(attached); ok {
		m.attachment().Close()
	}
}
