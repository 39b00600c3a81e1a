# Runs a command with Node.js 24 or newer, which is fetched if the machine's own is older.
RUN := node scripts/with-node.js
INSTALLED := node_modules/.package-lock.json
GENERATED := libs/store/generated/client.ts
CONSOLE := dist/console/index.html
# Each test file loads its modules anew, so optimising them costs more than it saves.
JEST := $(RUN) node --max-opt=2 --experimental-vm-modules --disable-warning=ExperimentalWarning node_modules/jest/bin/jest.js
TSC := $(RUN) node node_modules/typescript7/bin/tsc
CHECKS := check-format check-lint check-types check-imports check-unused check-docs

export PATH := $(CURDIR)/node_modules/.bin:$(PATH)

.PHONY: help start build test test-slow test-live test-browser test-package chaos bench check format clean $(CHECKS)

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

start: build ## Install, build, and serve the API and a worker
	@exec node bin/keelson.js serve $(ARGS)

build: $(GENERATED) $(CONSOLE) ## Install, and compile the service and the console into dist/
	@test -f dist/build.tsbuildinfo || echo 'Compiling for the first time.'
	@$(TSC) --incremental --tsBuildInfoFile dist/build.tsbuildinfo

test: build ## Run the tests on real Postgres and Redis (ARGS=path runs some)
	@$(JEST) $(or $(ARGS),--testPathIgnorePatterns '\.slow\.test')

test-slow: build ## Run the tests that crash or restart servers, run outside kits, or follow the tutorial
	@$(JEST) '\.slow\.test'

test-live: $(GENERATED) ## Check the model adapters against the providers whose keys are set
	@KEELSON_LIVE=1 $(JEST) 'libs/models/.*contract' $(ARGS)

test-browser: build ## Use the console, and run an agent from the library, in Chromium
	@$(RUN) node --test --test-concurrency=1 --test-reporter=spec $(or $(ARGS),'test/console/*.browser.ts')
	@$(RUN) node test/library/browser.ts

test-package: build ## Install the packed library elsewhere, and compile and run the README's example
	@$(RUN) node test/library/package.ts

chaos: build ## Kill and stall servers under load, then audit the log
	@$(RUN) node test/chaos/main.ts $(ARGS)

bench: build ## Measure throughput, latency and memory
	@$(RUN) node bench/main.ts $(ARGS)

check: $(CHECKS) ## Check format, lint, types, import direction, unused code and docs

check-format: $(INSTALLED)
	$(RUN) oxfmt --check

# Tests are outside tsconfig.json, and get the types of what they import from dist/.
check-lint: build
	$(RUN) oxlint --type-aware --deny-warnings

check-types: $(GENERATED)
	$(TSC) --noEmit
	$(TSC) --project apps/console

check-imports: $(GENERATED)
	$(RUN) depcruise apps libs

check-unused: $(GENERATED)
	$(RUN) knip
	$(RUN) knip --production --include files,dependencies

check-docs: build
	$(RUN) node --conditions=keelson-src scripts/config-docs.ts --check
	$(RUN) node test/library/manual.ts

format: $(INSTALLED) ## Format the code and regenerate docs/configuration.md
	@$(RUN) node --conditions=keelson-src scripts/config-docs.ts
	@$(RUN) oxfmt

clean: ## Remove what was built; data is kept
	rm -rf dist libs/store/generated

$(INSTALLED): package-lock.json
	$(RUN) npm $(if $(wildcard node_modules),install --no-save,ci) --include=dev --ignore-scripts --no-audit --no-fund
	@touch $@

$(GENERATED): $(INSTALLED) $(wildcard prisma/*.prisma prisma/models/*.prisma)
	@$(RUN) npm run --silent generate
	@touch $@

# Folders are listed too, since a folder changes when a file is deleted from it.
$(CONSOLE): $(INSTALLED) $(shell find apps/console libs/client libs/core)
	@$(RUN) vite build apps/console
