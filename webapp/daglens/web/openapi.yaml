# Served as JSON at /api/v1/openapi.json. A test fails when a route under /api/ is missing here.
openapi: 3.1.0
info:
  title: DAG Lens
  version: "1"
  description: >-
    Effective values, exports and reviews of Dagu and Cannectors workflows. Nothing is run, and cookies are ignored. A server
    with sign-in needs a token. Every error response is a JSON object with an `error` field.
security:
  - {}
  - token: []

paths:
  /api/v1/resolve:
    post:
      operationId: resolve
      summary: Every step's effective values, with their origins
      description: Nothing is stored. Errors in the files are reported in `problems`, with status 200.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/JsonFiles"}, {$ref: "#/components/schemas/MaskingOptions"}]
              unevaluatedProperties: false
            example: {files: {dag.yaml: "steps: [{run: echo hi}]"}}
          multipart/form-data:
            schema:
              allOf: [{$ref: "#/components/schemas/FormFiles"}, {$ref: "#/components/schemas/MaskingOptions"}]
      responses:
        <<: &error_responses
          "400": {$ref: "#/components/responses/Malformed"}
          "401": {$ref: "#/components/responses/Unauthorized"}
          "403": {$ref: "#/components/responses/Forbidden"}
          "413": {$ref: "#/components/responses/LimitExceeded"}
          "429": {$ref: "#/components/responses/RateLimited"}
          "503": {$ref: "#/components/responses/Unavailable"}
        "200":
          description: The resolved project
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Project"}

  /api/v1/render:
    post:
      operationId: render
      summary: Workflows as a page, an image, a diagram or effective YAML
      description: Nothing is stored, and the same request returns the same bytes. Errors are shown in the export.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/JsonFiles"}, {$ref: "#/components/schemas/RenderOptions"}]
              unevaluatedProperties: false
            example: {files: {dag.yaml: "steps: [{run: echo hi}]"}, format: svg}
          multipart/form-data:
            schema:
              allOf: [{$ref: "#/components/schemas/FormFiles"}, {$ref: "#/components/schemas/RenderOptions"}]
      responses:
        <<: *error_responses
        "200":
          description: One workflow as a file of the format, or several as a zip
          headers:
            Content-Disposition: {description: An attachment with a file name, schema: {type: string}}
          content:
            text/html: {}
            image/svg+xml: {}
            image/png: {}
            text/vnd.mermaid: {}
            text/vnd.graphviz: {}
            text/markdown: {}
            application/yaml: {}
            application/zip: {}

  /api/v1/simulate:
    post:
      operationId: simulate
      summary: How one run of a workflow ends, if its commands do what a scenario says
      description: Nothing is run or stored. What cannot be known is listed in `assumptions`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/JsonFiles"}, {$ref: "#/components/schemas/SimulateOptions"}]
              unevaluatedProperties: false
            example:
              files: {dag.yaml: "steps: [{name: load, run: ./load.sh}]"}
              scenario: {steps: {load: {exit_codes: [1]}}}
          multipart/form-data:
            schema:
              allOf: [{$ref: "#/components/schemas/FormFiles"}, {$ref: "#/components/schemas/SimulateOptions"}]
      responses:
        <<: *error_responses
        "200":
          description: The simulated run
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Simulation"}

  /api/v1/schedule:
    post:
      operationId: schedule
      summary: Each workflow's schedule in words, its next runs and its worst-case duration
      description: Nothing is stored. A workflow that does not load has no runs.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/JsonFiles"}, {$ref: "#/components/schemas/ScheduleOptions"}]
              unevaluatedProperties: false
            example: {files: {dag.yaml: "schedule: 30 2 * * *\nsteps: [{run: echo hi}]"}, count: 2, timezone: Europe/Paris}
          multipart/form-data:
            schema:
              allOf: [{$ref: "#/components/schemas/FormFiles"}, {$ref: "#/components/schemas/ScheduleOptions"}]
      responses:
        <<: *error_responses
        "200":
          description: One entry for each workflow
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Schedules"}

  /api/v1/reviews:
    post:
      operationId: startReview
      summary: Start a review with these files as its first revision
      description: The files are kept until the review's owner deletes it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/JsonFiles"}, {$ref: "#/components/schemas/NewReview"}]
              unevaluatedProperties: false
            example: {files: {dag.yaml: "steps: [{run: echo hi}]"}, title: Say hello}
          multipart/form-data:
            schema:
              allOf: [{$ref: "#/components/schemas/FormFiles"}, {$ref: "#/components/schemas/NewReview"}]
      responses:
        <<: *error_responses
        "201":
          description: The review, with its links
          content:
            application/json:
              schema: {$ref: "#/components/schemas/StartedReview"}

  /api/v1/reviews/revisions:
    post:
      operationId: addRevision
      summary: Add a revision to a review
      description: No revision is added if the files equal those of the latest one, so the request is idempotent.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/JsonFiles"}, {$ref: "#/components/schemas/NewRevision"}]
              unevaluatedProperties: false
          multipart/form-data:
            schema:
              allOf: [{$ref: "#/components/schemas/FormFiles"}, {$ref: "#/components/schemas/NewRevision"}]
      responses:
        <<: *error_responses
        "200":
          description: The latest revision, which already has these files
          content: &pushed_revision
            application/json:
              schema: {$ref: "#/components/schemas/PushedRevision"}
        "201": {description: The new revision, content: *pushed_revision}
        "404": {$ref: "#/components/responses/InvalidLink"}

  /api/v1/openapi.json:
    get:
      operationId: describe
      summary: This OpenAPI document
      responses:
        "200":
          description: An OpenAPI document
          content:
            application/json:
              schema: {type: object}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "429": {$ref: "#/components/responses/RateLimited"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Created on the account page of a server with sign-in}

  responses:
    Malformed:
      description: The request is malformed, or names a workflow or file that does not exist
      content: &error
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Unauthorized: {description: "The token is missing, wrong, expired or revoked", content: *error}
    Forbidden: {description: "The request is cross-site, or lacks permission", content: *error}
    InvalidLink: {description: "The link was replaced, or its review deleted", content: *error}
    LimitExceeded: {description: The files exceed the limit that the error names, content: *error}
    RateLimited:
      description: Too many requests
      headers: &retry
        Retry-After: {description: Seconds to wait, schema: {type: integer}}
      content: *error
    Unavailable: {description: "The server is busy, or cannot reach its database", headers: *retry, content: *error}

  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: "The error message, with code between backticks"}
    Engine:
      type: string # The server adds `enum` from the engine registry.
    JsonFiles:
      type: object
      required: [files]
      properties:
        files: {type: object, description: The content of each file by path, additionalProperties: {type: string}}
        base:
          type: [string, "null"]
          description: A path among `files`, or null for none. Defaults to a file named `base.yaml`
        engine: &engine
          $ref: "#/components/schemas/Engine"
          description: By default the engine of each file is detected from its keys
    FormFiles:
      type: object
      required: [files]
      properties:
        files:
          type: array
          description: Files or zips
          items: {type: string, format: binary}
        base: {type: string, format: binary, description: "Dagu's base file, or the name of one of the files"}
        engine: *engine
    MaskingOptions:
      properties:
        show_secrets: {type: boolean, default: false, description: Disables masking}
    RenderOptions:
      allOf: [{$ref: "#/components/schemas/MaskingOptions"}]
      properties:
        format: {type: string, enum: [html, svg, png, mermaid, dot, markdown, yaml], default: html}
        workflow: {type: string, description: "Only this workflow, by its `id` or its name"}
        direction: {type: string, enum: [down, across], default: down}
        whatif: {type: string, description: "A scenario that an HTML or Markdown export of one workflow opens on, such as `load=fail`."}
    RevisionMetadata:
      properties:
        note: {type: string, description: What the revision changes}
        author: {type: string, description: A display name. The name of the token's user overrides it}
        partial: {type: boolean, description: The zip has only some of the project's workflows}
    NewReview:
      allOf: [{$ref: "#/components/schemas/RevisionMetadata"}]
      properties:
        title: {type: string, description: Defaults to the name of the file or directory}
    NewRevision:
      allOf: [{$ref: "#/components/schemas/RevisionMetadata"}]
      required: [link]
      properties:
        link: {type: string, description: The review's owner link}

    SimulateOptions:
      allOf: [{$ref: "#/components/schemas/MaskingOptions"}]
      properties:
        workflow: {type: string, description: "The `id` or name of the workflow. Required if several files have one"}
        scenario: {$ref: "#/components/schemas/Scenario"}
    Scenario:
      type: object
      additionalProperties: false
      properties:
        params: {type: object, description: Overrides the defaults, additionalProperties: {type: string}}
        precondition: &precondition
          {type: boolean, default: true, description: Whether the preconditions that run a command are met}
        steps:
          type: object
          description: By step name, `on:EVENT`, or either after `CHILD#`. Any other step succeeds and writes nothing
          additionalProperties: {$ref: "#/components/schemas/StepScenario"}
    StepScenario:
      type: object
      description: An array has one entry for each attempt, and its last entry repeats.
      additionalProperties: false
      properties:
        exit_codes: {type: [array, integer], items: {type: integer}}
        stdout: {type: [array, string], items: {type: string}}
        stderr: {type: [array, string], items: {type: string}}
        outputs: {type: object, description: The declared outputs to publish, additionalProperties: {type: string}}
        timeout: {type: boolean, description: The command never exits}
        duration_sec: {type: number, minimum: 0, default: 0, description: How long each attempt runs}
        precondition: *precondition
        skip: {type: boolean, description: "A precondition is not met, whatever its kind"}
        repeat_condition: {type: [array, boolean], items: {type: boolean}, default: true}
        value: {type: string, description: Replaces the value of a router}
    Simulation:
      allOf: [{$ref: "#/components/schemas/SimulatedRun"}]
      required: [engine, assumptions, warnings]
      properties:
        engine: {$ref: "#/components/schemas/Engine"}
        assumptions: {type: array, items: {type: string}}
        warnings: {type: array, description: The names in the scenario that match nothing, items: {type: string}}
    SimulatedRun:
      type: object
      required: [workflow, status, reasons, elapsed_sec, steps, handlers]
      properties:
        workflow: {type: string}
        status: &status
          type: string
          description: "`running` means that it never ends"
          enum: [not_started, running, succeeded, partially_succeeded, failed, aborted, skipped]
        reasons: &reasons {type: array, items: {$ref: "#/components/schemas/StatusReason"}}
        elapsed_sec: {type: [number, "null"], description: The simulated wall time. Null if the run never ends}
        steps: {type: object, additionalProperties: {$ref: "#/components/schemas/SimulatedStep"}}
        handlers: {type: object, additionalProperties: {$ref: "#/components/schemas/SimulatedStep"}}
    SimulatedStep:
      type: object
      required: [status, attempts, exit_code, reasons]
      properties:
        status: *status
        attempts: {type: [integer, "null"], description: Null if the number is unbounded}
        exit_code: {type: [integer, "null"]}
        reasons: *reasons
        child_runs: {type: array, description: Those of the last attempt, items: {$ref: "#/components/schemas/SimulatedRun"}}
    StatusReason:
      type: object
      required: [text]
      properties:
        text: {type: string}
        step: {type: string, description: "The step that has the deciding setting, or that `text` is about"}
        key: {type: string, description: The dotted path of the deciding setting}
        value: {type: string, description: Its value on one line}
        origin: {$ref: "#/components/schemas/Origin"}

    ScheduleOptions:
      properties:
        after: {type: string, format: date-time, description: List the runs later than this. Defaults to now}
        count: {type: integer, minimum: 0, maximum: 1000, default: 5, description: The number of runs of each workflow}
        timezone: {type: string, description: "The IANA zone of the server that runs the workflows. Defaults to the one in an uploaded `daglens.toml`, or UTC"}
    Schedules:
      type: object
      required: [timezone, after, workflows]
      properties:
        timezone: {type: string}
        after: {type: string, format: date-time}
        workflows: {type: array, items: {$ref: "#/components/schemas/WorkflowSchedule"}}
        skipped: {type: object, additionalProperties: {type: string}, description: "The files that exceed a limit by themselves, if any"}
    WorkflowSchedule:
      type: object
      required: [id, file, name, schedule, inactive_reason, has_unknown_runs, next_runs, max_duration_sec]
      properties:
        id: {type: string}
        file: {type: string}
        name: {type: string}
        schedule:
          type: array
          description: The first 20 entries that start runs
          items:
            type: object
            required: [expression, description]
            properties:
              expression: {type: [string, "null"]}
              description: {type: string, description: "In words, with code between backticks"}
        inactive_reason: {type: [string, "null"], description: "Why no entry starts a run, such as `disabled`"}
        has_unknown_runs: {type: boolean, description: Runs can also start at times that the files do not determine}
        next_runs:
          type: array
          description: Distinct start times in UTC, ascending. Fewer than `count` if there are no more
          items: {type: string, format: date-time}
        max_duration_sec: {type: [number, "null"], description: "The worst case of a run, or null if it is unbounded or not known"}

    Revision:
      type: object
      required: [title, revision, page]
      properties:
        title: {type: string}
        revision: {type: integer, description: The revision number}
        page: {type: string, format: uri, description: "The revision's URL, accessible after opening one of the links"}
    StartedReview:
      allOf: [{$ref: "#/components/schemas/Revision"}]
      required: [links]
      properties:
        links:
          type: object
          required: [owner, commenter, viewer]
          additionalProperties: {type: string, format: uri}
    PushedRevision:
      allOf: [{$ref: "#/components/schemas/Revision"}]
      required: [added]
      properties:
        added: {type: boolean}

    Project:
      type: object
      required: [base, workflows, problems, skipped]
      properties:
        base: {type: [string, "null"]}
        workflows: {type: array, items: {$ref: "#/components/schemas/Workflow"}}
        problems: {type: array, items: {$ref: "#/components/schemas/Problem"}}
        skipped: {type: object, description: The skip reason of each file, additionalProperties: {type: string}}
        waived: {type: array, description: The findings that comments waive, items: {$ref: "#/components/schemas/Problem"}}
        tolerated_errors:
          type: array
          description: The load errors that are waived or lowered. The engine still rejects their files.
          items: {$ref: "#/components/schemas/Problem"}
    Location:
      type: object
      description: Lines and columns are 1-based. The fields are absent if there is no source line.
      properties:
        file: {type: string}
        line: {type: integer}
        column: {type: integer}
    Settings:
      type: object
      required: [values, origins]
      properties:
        values: {type: object, description: "The effective values, in normal form under their YAML key names"}
        origins:
          type: object
          description: By JSON Pointer into `values`
          additionalProperties: {$ref: "#/components/schemas/Origin"}
    Origin:
      allOf: [{$ref: "#/components/schemas/Location"}]
      required: [layer]
      properties:
        layer: {type: string, enum: [built-in, base, defaults, template, call-site, workflow, engine]}
        key: {type: string, description: The key as it was written}
        note: {type: string}
        alias:
          allOf: [{$ref: "#/components/schemas/Location"}]
          properties:
            name: {type: string}
        overrides:
          type: array
          description: The overridden values, nearest layer first
          items:
            allOf: [{$ref: "#/components/schemas/Origin"}]
            required: [value, rule]
            properties:
              value: {}
              rule: {type: string}
        pieces:
          type: array
          description: The fragments of a rendered string
          items:
            type: object
            required: [text, from]
            properties:
              text: {type: string}
              from: {type: array, items: {$ref: "#/components/schemas/Origin"}}
    Workflow:
      allOf: [{$ref: "#/components/schemas/Settings"}]
      required: [id, file, name, engine, bases, notices, steps, handlers, edges]
      properties:
        id: {type: string, description: "The file's path, followed by `#name` for each document after the first"}
        file: {type: string}
        name: {type: string}
        engine: {$ref: "#/components/schemas/Engine"}
        bases: {type: array, items: {type: string}}
        notices: {type: array, items: {type: string}}
        unknown: {$ref: "#/components/schemas/Settings"}
        steps: {type: array, items: {$ref: "#/components/schemas/Step"}}
        handlers: {type: object, additionalProperties: {$ref: "#/components/schemas/Step"}}
        edges: {type: array, items: {$ref: "#/components/schemas/Edge"}}
    Step:
      allOf: [{$ref: "#/components/schemas/Settings"}, {$ref: "#/components/schemas/Location"}]
      required: [name, key, kind]
      properties:
        name: {type: string}
        key: {type: string, description: Unique within the workflow. Edges refer to steps by it}
        kind: {type: string}
        steps: {type: array, description: The body of a `foreach`, items: {$ref: "#/components/schemas/Step"}}
        expansions:
          type: array
          description: The custom types that were expanded, outermost first
          items:
            type: object
            required: [name, definition, inputs]
            properties:
              name: {type: string}
              definition: {$ref: "#/components/schemas/Origin"}
              inputs: {$ref: "#/components/schemas/Settings"}
        run_time: {$ref: "#/components/schemas/Settings"}
        unknown: {$ref: "#/components/schemas/Settings"}
        unused:
          type: array
          items:
            allOf: [{$ref: "#/components/schemas/Settings"}]
            properties:
              reason: {type: string}
        child: {$ref: "#/components/schemas/Call", description: The call as written}
        children:
          type: array
          description: Every distinct workflow that the step may call
          items: {$ref: "#/components/schemas/Call"}
    Call:
      type: object
      properties:
        name: {type: string}
        workflow: {type: [string, "null"]}
        note: {type: string}
    Edge:
      allOf: [{$ref: "#/components/schemas/Location"}]
      required: [from, to, reason]
      properties:
        from: {type: string}
        to: {type: string}
        reason: {type: string, enum: [depends, chain, router, output-reference, build, pipeline, branch, loop, loop-back]}
        label: {type: string}
    Problem:
      allOf: [{$ref: "#/components/schemas/Location"}]
      required: [severity, code, message, hint]
      properties:
        severity: {type: string, enum: [error, warning, info], description: An error makes the engine reject the file}
        code: {type: string}
        message: {type: string}
        hint: {type: string}
        snippet: {type: string, description: "For advice, YAML to paste"}
        places:
          type: array
          description: For advice, every location where it applies
          items:
            allOf: [{$ref: "#/components/schemas/Location"}]
            properties:
              workflow: {type: string}
              step: {type: [string, "null"]}
