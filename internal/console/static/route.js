// What is shown is in the address, after the #, so that it can be shared and survives a reload.
export const route = () => new URLSearchParams(location.hash.slice(1));

export function linkTo(changes) {
  const next = route();
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat()) if (value) next.append(name, value);
  }
  return `#${next}`;
}

export const go = (changes) => location.assign(linkTo(changes));

// For a change that is not worth a step in the history.
export const amend = (changes) => location.replace(linkTo(changes));
