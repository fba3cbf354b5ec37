import type { ComponentProps, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

import { route, useRoute } from "../route.js";
import { setFilters } from "./filters.js";

const TYPING_PAUSE_MS = 200;

interface Props extends Pick<ComponentProps<"input">, "onKeyDown" | "aria-keyshortcuts"> {
  name: "id" | "agent" | "owner";
  label: string;
}

/** A field that is kept in step with a parameter of the address. */
export function FilterField({ name, label, ...rest }: Props): JSX.Element {
  const value = useRoute().get(name) ?? "";
  const field = useRef<HTMLInputElement>(null);
  const typing = useRef<ReturnType<typeof setTimeout>>(undefined);

  useLayoutEffect(() => {
    if (!typing.current && field.current!.value.trim() !== value) {
      field.current!.value = value;
    }
  }, [value]);
  useLayoutEffect(() => () => clearTimeout(typing.current), []);

  function apply(): void {
    clearTimeout(typing.current);
    typing.current = undefined;
    const typed = field.current?.value.trim();
    if (typed !== undefined && typed !== (route().get(name) ?? "")) {
      setFilters({ [name]: typed });
    }
  }

  function applySoon(): void {
    clearTimeout(typing.current);
    typing.current = setTimeout(apply, TYPING_PAUSE_MS);
  }

  return (
    <input
      {...rest}
      ref={field}
      name={name}
      type="search"
      placeholder={label}
      aria-label={label}
      spellcheck={false}
      autocomplete="off"
      autocapitalize="off"
      onInput={applySoon}
    />
  );
}
