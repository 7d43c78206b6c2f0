# Each target does its own set-up. Y_IAC_BIN names a ready binary for demo, bench and image-test.

CARGO_TARGET_DIR ?= $(CURDIR)/target

.PHONY: help demo test test-slow bench lint image-test install-test tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:/ && NF == 2 { printf "%-13s %s\n", $$1, $$2 }' Makefile

demo: ## Plan and apply an example that needs no cloud account
	@scripts/demo.sh

test: tools ## Run the tests
	cargo test --locked

test-slow: ## Run the tests that take minutes
	@scripts/tools.sh slow >/dev/null
	cargo test --locked -- --ignored --skip ship::image

bench: tools ## Time plans and applies beside one plain root module and Terragrunt, with a release build
	$(if $(Y_IAC_BIN),,cargo build --locked --release)
	Y_IAC_BIN="$(or $(Y_IAC_BIN),$(CARGO_TARGET_DIR)/release/y-iac)" scripts/bench.sh $(PARTS)

lint: ## Check the format and the lints of every language
	cargo fmt --check
	scripts/lint.sh
	cargo clippy --locked --all-targets -- -D warnings
	cargo check --locked --all-targets
	cargo check --locked --no-default-features

image-test: ## Build the image with buildah, and run the starter workflows in it (as root)
	scripts/image-test.sh

install-test: ## Run the main job after `cargo install` from a package and from a git URL
	scripts/install-test.sh --debug

tools: ## Install the programs and providers that the tests use
	@scripts/tools.sh >/dev/null
