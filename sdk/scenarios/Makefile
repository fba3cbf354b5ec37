# For example: make test CLIENTS=go,python TESTFLAGS='-run /lostLease -v'
CLIENTS   := go,typescript,python
TESTFLAGS :=

.PHONY: test

test:
	$(if $(findstring typescript,$(CLIENTS)),$(MAKE) -C ../typescript build)
	$(if $(findstring python,$(CLIENTS)),$(MAKE) -C ../python setup)
	go test -tags scenarios -count=1 -vet=off -parallel 6 -timeout 10m $(TESTFLAGS) . -clients $(CLIENTS)
