# Programs that scripts/setup installs for the tests go here, outside the checkout.
export MUSTER_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/muster
# Agents and checks inherit the server's environment, so it gets the caller's and not make's.
AS_CALLER := env -u MAKEFLAGS -u MAKELEVEL -u MAKEOVERRIDES -u MFLAGS -u ARGS PATH="$(PATH)"
export PATH := $(MUSTER_TOOLS)/node24/bin:$(PATH):$(MUSTER_TOOLS)/postgres/bin:$(MUSTER_TOOLS)/watchexec/bin

BIN := $(or $(CARGO_TARGET_DIR),target)
# One set of features for every target, so that dependencies are built once.
ALL := --workspace --locked

.PHONY: run test check lint format dev demo bench

run: ## Build Muster and start it; pass options as ARGS="--listen ..."
	scripts/setup wasm
	cargo build $(ALL) --release --bin muster
	@$(AS_CALLER) $(BIN)/release/muster serve $(ARGS)

test: ## Run every Rust and Playwright test
	scripts/setup wasm clis postgres sandbox browser
	cargo build $(ALL) --bins
	cargo test $(ALL)
	cd end2end && npm test

check: lint test ## Check formatting, lint and test

lint:
	scripts/setup wasm lint
	cargo fmt --all --check
	cargo clippy $(ALL) --all-targets -- -D warnings
	cargo clippy --locked -p muster-frontend --target wasm32-unknown-unknown --target-dir $(BIN)/wasm -- -D warnings
	cd end2end && npm run lint

format: ## Format the code
	scripts/setup lint
	cargo fmt --all
	cd end2end && npm run format

dev: ## Serve a debug build with its own data, and rebuild on change
	scripts/setup wasm watchexec
	env watchexec --restart --exts rs,toml,css,sql -- \
		'cargo build $(ALL) --bin muster && exec $(AS_CALLER) $(BIN)/debug/muster serve --data-dir $(BIN)/dev-data $(ARGS)'

demo: ## Look around a throwaway Muster whose agents talk to a scripted model
	scripts/setup wasm clis
	cargo build $(ALL) --release --bin muster --bin muster-demo
	$(BIN)/release/muster-demo

bench: ## Measure a release build; ARGS="--postgres" for the other database
	scripts/setup wasm $(if $(findstring --postgres,$(ARGS)),postgres)
	cargo build $(ALL) --release --bin muster --bin scripted-agent --bin bench
	$(BIN)/release/bench $(ARGS)
