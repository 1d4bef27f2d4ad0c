// Package service has a package under it for each thing that a user does. Its own
// tests use them together, on the fake site and clock of package rig.
package service
