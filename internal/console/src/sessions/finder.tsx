import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";

import { useConsole } from "../context.js";
import { useListing } from "../lists/use-listing.js";
import { useRoute } from "../route.js";
import { Problem } from "../ui/problem.js";
import { FilterField } from "./filter-field.js";
import { filtersOf, isFiltered, setFilters } from "./filters.js";
import { SessionRows } from "./rows.js";
import { search } from "./search.js";

const ROWS = 50;

/** The list of sessions, with its filters. */
export function Finder(): JSX.Element {
  const { client } = useConsole();
  const filters = filtersOf(useRoute());
  const asText = JSON.stringify(filters);
  const listing = useListing(
    useMemo(() => search(client, JSON.parse(asText)), [client, asText]),
    ROWS,
  );
  const noMatch = (
    <>
      No session matches.{" "}
      <button type="button" class="link" onClick={() => setFilters({ id: "", agent: "", owner: "", label: [] })}>
        Clear the filters
      </button>
    </>
  );
  return (
    <div class="finder">
      <div class="filters" role="search" aria-label="Filters">
        <FilterField name="agent" label="Agent" />
        <FilterField name="owner" label="Owner" />
        <Labels labels={filters.labels} />
      </div>
      <SessionRows listing={listing} empty={isFiltered(filters) ? noMatch : "No sessions yet."} />
    </div>
  );
}

function Labels({ labels }: { labels: string[] }): JSX.Element {
  const [problem, setProblem] = useState("");

  function add(field: HTMLInputElement): void {
    const label = field.value.trim().replace(/\s*=\s*/, "=");
    const valid = /^[^=]+=/.test(label);
    setProblem(valid || !label ? "" : "write a label as name=value");
    if (valid) {
      setFilters({ label: [...new Set([...labels, label])] });
      field.value = "";
    }
  }

  return (
    <>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          add(event.currentTarget.querySelector("input")!);
        }}
      >
        <input
          type="search"
          aria-label="Label"
          placeholder="label=value, then Enter"
          spellcheck={false}
          autocomplete="off"
          autocapitalize="off"
        />
      </form>
      <Problem error={problem} />
      <div class="chips">
        {labels.map((label) => (
          <button
            key={label}
            type="button"
            class="chip removable"
            aria-label={`Remove ${label}`}
            onClick={() => setFilters({ label: labels.filter((other) => other !== label) })}
          >
            {label}
          </button>
        ))}
      </div>
    </>
  );
}
