package jsondec

import (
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
// wire.ErrTooLarge. It counts commas and brackets, and checks no syntax.
func CheckSize(data []byte) error {
	if len(data) < MaxItems {
		return nil
	}
	values := 0
	items := []int{0} // of each open array or object
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			i = endOfString(data, i)
		case c == '[' || c == '{':
			values, items = values+1, append(items, 1)
		case (c == ']' || c == '}') && len(items) > 1:
			items = items[:len(items)-1]
		case c == ',':
			values++
			items[len(items)-1]++
		}
		if values > MaxValues || items[len(items)-1] > MaxItems {
			return tooManyError{}
		}
	}
	return nil
}
