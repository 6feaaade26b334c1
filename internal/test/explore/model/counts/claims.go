//go:build explore

package main

func (t table) check() bool { return true }
