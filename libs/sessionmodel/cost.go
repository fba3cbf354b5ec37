package sessionmodel

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// DefaultCurrency is the currency of a [Cost] that names none.
const DefaultCurrency = "USD"

// With the two-digit exponent, this bounds the size of the number denoted.
const maxAmountBytes = 64

var (
	amountPattern   = regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?$`)
	currencyPattern = regexp.MustCompile(`^([A-Za-z]{3})?$`)
)

// Cost is an exact amount of money.
type Cost struct {
	// Amount is a decimal number that is not negative, such as "0.25" or
	// "2.5E-7", of at most 64 characters and with an exponent within ±99.
	Amount string
	// Currency is a three-letter code in either case; "" is [DefaultCurrency].
	Currency string
}

// Validate checks the form of the amount and of the currency.
func (c Cost) Validate() error {
	switch {
	case len(c.Amount) > maxAmountBytes:
		return fmt.Errorf("amount is %d bytes long, over the limit of %d", len(c.Amount), maxAmountBytes)
	case !amountPattern.MatchString(c.Amount):
		return fmt.Errorf("amount %q is not an unsigned decimal number such as 0.25", c.Amount)
	case !currencyPattern.MatchString(c.Currency):
		return errors.New("currency is not a three-letter code such as USD")
	}
	return nil
}

// String returns text such as "0.25 USD".
func (c Cost) String() string { return c.Amount + " " + c.currency() }

func (c Cost) currency() string { return strings.ToUpper(cmp.Or(c.Currency, DefaultCurrency)) }

// exact returns the amount of a valid cost.
func (c Cost) exact() *big.Rat {
	amount, _ := new(big.Rat).SetString(c.Amount)
	return amount
}
