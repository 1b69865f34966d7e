// Some BMCs make their own certificate with a negative serial number, which Go would not even parse.
//go:debug x509negativeserial=1

package main
