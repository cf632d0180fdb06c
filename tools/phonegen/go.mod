module github.com/oncebird/bird/tools/phonegen

go 1.26

require (
	github.com/nyaruka/phonenumbers v1.8.1
	github.com/oncebird/bird v0.0.0
	github.com/stretchr/testify v1.12.1
)

require (
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/text v0.23.0 // indirect
	google.golang.org/protobuf v1.36.11 // indirect
)

replace github.com/oncebird/bird => ../../
