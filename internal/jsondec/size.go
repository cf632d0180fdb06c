package jsondec

import (
	"bytes"
	"fmt"

	"github.com/oncebird/bird/internal/wire"
)

// The two bytes of {} can decode to a struct of a kilobyte, so the limit on a
// reply's bytes does not bound its memory. These do. Bird's pages have 100 items.
const (
	MaxValues = 1_000_000
	MaxItems  = 100_000
)

type tooManyError struct{}

func (tooManyError) Error() string {
	return fmt.Sprintf("the reply is too large: it has over %d JSON values, or over %d in one array or object", MaxValues, MaxItems)
}

func (tooManyError) Is(target error) bool { return target == wire.ErrTooLarge }

// CheckSize refuses JSON that has too many values to decode. Its error matches
// wire.ErrTooLarge. It counts as far as data is valid, since no decoder gets further.
func CheckSize(data []byte) error {
	if len(data) < MaxItems || hasFewValues(data) {
		return nil
	}
	r := Open(data)
	defer r.Close()
	values := 0
	for next := r.Kind(); next != 0; next = r.Kind() {
		container, read := r.decoder.StackIndex(r.decoder.StackDepth())
		isName := container == '{' && read%2 == 0
		if container == '{' {
			read /= 2
		}
		if !isName && next != '}' && next != ']' {
			values++
			if values > MaxValues || read >= MaxItems {
				return tooManyError{}
			}
		}
		r.step()
	}
	return nil
}

// hasFewValues is far quicker than counting them. Each but the outermost follows a comma or an opening bracket.
func hasFewValues(data []byte) bool {
	commas := bytes.Count(data, []byte(","))
	return commas < MaxItems && commas+bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) < MaxValues
}
