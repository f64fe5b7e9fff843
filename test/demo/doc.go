// Command demo scaffolds an operator, and shows it sharing its objects on a local API server.
package main
