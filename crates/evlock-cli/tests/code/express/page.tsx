export function Greeting() {
  const name: string = new URLSearchParams(window.location.search).get('name')!;
  return <p dangerouslySetInnerHTML={{ __html: name }} />; // => real supported XSS
}
