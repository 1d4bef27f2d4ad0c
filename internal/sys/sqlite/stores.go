package sqlite

import (
	"errors"
	"io"
)

// Stores are the stores that someone has opened, to be closed together.
type Stores []io.Closer

// Opener opens one store.
type Opener func() (io.Closer, error)

// Into returns an Opener that puts what open returns into field.
func Into[T io.Closer](field *T, open func() (T, error)) Opener {
	return func() (_ io.Closer, err error) {
		*field, err = open()
		return *field, err
	}
}

// Open opens stores in order, and stops at the first that fails.
func (s *Stores) Open(openers ...Opener) error {
	for _, open := range openers {
		store, err := open()
		if err != nil {
			return err
		}
		*s = append(*s, store)
	}
	return nil
}

// Close closes them all.
func (s *Stores) Close() error {
	var errs []error
	for _, store := range *s {
		errs = append(errs, store.Close())
	}
	return errors.Join(errs...)
}
