// Package deploy holds the tests of the Helm chart in the helm folder.
package deploy
