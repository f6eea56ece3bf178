CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.api_keys (
    id text NOT NULL,
    workspace_id text NOT NULL,
    digest text NOT NULL,
    name text NOT NULL,
    scope text NOT NULL,
    dataset_id text,
    model_id text,
    created_at double precision NOT NULL,
    revoked_at double precision
);
CREATE TABLE public.dataset_cells (
    dataset_id text NOT NULL,
    erased json NOT NULL,
    parquet bytea NOT NULL
);
CREATE TABLE public.dataset_keys (
    dataset_id text NOT NULL,
    first_key bytea NOT NULL,
    page bytea NOT NULL
);
CREATE TABLE public.dataset_rows (
    dataset_id text NOT NULL,
    version integer NOT NULL,
    "position" integer NOT NULL,
    key bytea,
    cells text NOT NULL
);
CREATE TABLE public.dataset_versions (
    dataset_id text NOT NULL,
    version integer NOT NULL,
    declared text NOT NULL,
    preview text
);
CREATE TABLE public.datasets (
    id text NOT NULL,
    workspace_id text NOT NULL,
    name text,
    version integer NOT NULL,
    n_rows integer NOT NULL,
    ledger text,
    hook_token text,
    created_at double precision NOT NULL,
    updated_at double precision NOT NULL
);
CREATE TABLE public.deliveries (
    job_id text NOT NULL,
    attempts integer NOT NULL,
    due_at double precision,
    delivered_at double precision,
    last_error text
);
CREATE TABLE public.idempotency_keys (
    digest text NOT NULL,
    fingerprint text NOT NULL,
    outcome json,
    created_at double precision NOT NULL
);
CREATE TABLE public.jobs (
    id text NOT NULL,
    workspace_id text NOT NULL,
    dataset_id text,
    dataset_version integer,
    source_id text,
    parent_id text,
    part integer,
    n_parts integer NOT NULL,
    kind text NOT NULL,
    spec json NOT NULL,
    status text NOT NULL,
    progress double precision NOT NULL,
    stage text,
    error json,
    attempt integer NOT NULL,
    failures integer NOT NULL,
    worker text,
    lease_until double precision,
    served_at double precision,
    revision integer NOT NULL,
    created_at double precision NOT NULL,
    started_at double precision,
    finished_at double precision
);
CREATE TABLE public.models (
    id text NOT NULL,
    workspace_id text NOT NULL,
    job_id text,
    stage text,
    revision integer NOT NULL,
    created_at double precision NOT NULL,
    document text NOT NULL
);
CREATE TABLE public.renderings (
    job_id text NOT NULL,
    name text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE public.result_tables (
    job_id text NOT NULL,
    name text NOT NULL,
    parquet bytea NOT NULL
);
CREATE TABLE public.results (
    job_id text NOT NULL,
    document text NOT NULL
);
CREATE TABLE public.tallies (
    name text NOT NULL,
    label text NOT NULL,
    count bigint NOT NULL,
    total double precision NOT NULL
);
CREATE TABLE public.workspaces (
    id text NOT NULL,
    webhook_secret text NOT NULL,
    link_secret text NOT NULL,
    served_at double precision NOT NULL,
    created_at double precision NOT NULL
);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT pk_api_keys PRIMARY KEY (id);
ALTER TABLE ONLY public.dataset_cells
    ADD CONSTRAINT pk_dataset_cells PRIMARY KEY (dataset_id);
ALTER TABLE ONLY public.dataset_keys
    ADD CONSTRAINT pk_dataset_keys PRIMARY KEY (dataset_id, first_key);
ALTER TABLE ONLY public.dataset_rows
    ADD CONSTRAINT pk_dataset_rows PRIMARY KEY (dataset_id, version, "position");
ALTER TABLE ONLY public.dataset_versions
    ADD CONSTRAINT pk_dataset_versions PRIMARY KEY (dataset_id, version);
ALTER TABLE ONLY public.datasets
    ADD CONSTRAINT pk_datasets PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT pk_deliveries PRIMARY KEY (job_id);
ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT pk_idempotency_keys PRIMARY KEY (digest);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT pk_jobs PRIMARY KEY (id);
ALTER TABLE ONLY public.models
    ADD CONSTRAINT pk_models PRIMARY KEY (id);
ALTER TABLE ONLY public.renderings
    ADD CONSTRAINT pk_renderings PRIMARY KEY (job_id, name);
ALTER TABLE ONLY public.result_tables
    ADD CONSTRAINT pk_result_tables PRIMARY KEY (job_id, name);
ALTER TABLE ONLY public.results
    ADD CONSTRAINT pk_results PRIMARY KEY (job_id);
ALTER TABLE ONLY public.tallies
    ADD CONSTRAINT pk_tallies PRIMARY KEY (name, label);
ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT pk_workspaces PRIMARY KEY (id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT uq_api_keys_digest UNIQUE (digest);
CREATE INDEX ix_api_keys_dataset_id ON public.api_keys USING btree (dataset_id);
CREATE INDEX ix_api_keys_model_id ON public.api_keys USING btree (model_id);
CREATE INDEX ix_api_keys_workspace_id ON public.api_keys USING btree (workspace_id);
CREATE INDEX ix_dataset_rows_dataset_id_key_version ON public.dataset_rows USING btree (dataset_id, key, version);
CREATE INDEX ix_datasets_updated_at ON public.datasets USING btree (updated_at);
CREATE INDEX ix_datasets_workspace_id_id ON public.datasets USING btree (workspace_id, id);
CREATE INDEX ix_deliveries_due_at ON public.deliveries USING btree (due_at);
CREATE INDEX ix_idempotency_keys_created_at ON public.idempotency_keys USING btree (created_at);
CREATE INDEX ix_jobs_dataset_id_workspace_id_id ON public.jobs USING btree (dataset_id, workspace_id, id);
CREATE INDEX ix_jobs_finished_at ON public.jobs USING btree (finished_at);
CREATE INDEX ix_jobs_parent_id ON public.jobs USING btree (parent_id) WHERE (parent_id IS NOT NULL);
CREATE INDEX ix_jobs_source_id ON public.jobs USING btree (source_id);
CREATE INDEX ix_jobs_status_workspace_id_id_parent_id ON public.jobs USING btree (status, workspace_id, id, parent_id);
CREATE INDEX ix_jobs_workspace_id_id ON public.jobs USING btree (workspace_id, id);
CREATE INDEX ix_models_job_id ON public.models USING btree (job_id);
CREATE INDEX ix_models_workspace_id_id ON public.models USING btree (workspace_id, id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT fk_api_keys_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT fk_api_keys_model_id FOREIGN KEY (model_id) REFERENCES public.models(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT fk_api_keys_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dataset_cells
    ADD CONSTRAINT fk_dataset_cells_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dataset_keys
    ADD CONSTRAINT fk_dataset_keys_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dataset_rows
    ADD CONSTRAINT fk_dataset_rows_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.dataset_versions
    ADD CONSTRAINT fk_dataset_versions_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.datasets
    ADD CONSTRAINT fk_datasets_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT fk_deliveries_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_dataset_id FOREIGN KEY (dataset_id) REFERENCES public.datasets(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_parent_id FOREIGN KEY (parent_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_source_id FOREIGN KEY (source_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT fk_jobs_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.models
    ADD CONSTRAINT fk_models_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.models
    ADD CONSTRAINT fk_models_workspace_id FOREIGN KEY (workspace_id) REFERENCES public.workspaces(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.renderings
    ADD CONSTRAINT fk_renderings_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.result_tables
    ADD CONSTRAINT fk_result_tables_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.results
    ADD CONSTRAINT fk_results_job_id FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
