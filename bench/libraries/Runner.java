import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;

/** Calls Java's methods for ../libraries.py, in each package that has a class of the name. */
public class Runner {
    static final List<String> PACKAGES = List.of(
            "java.lang", "java.net", "java.util",
            "org.apache.commons.codec.binary", "org.apache.commons.text",
            "org.apache.commons.lang", "org.apache.commons.lang.math",
            "org.apache.commons.lang3", "org.apache.commons.lang3.math",
            "org.owasp.encoder", "org.owasp.esapi",
            "org.springframework.ldap.support", "org.springframework.web.util");
    static final List<Class<?>> PARAMETERS = List.of(String.class, CharSequence.class, byte[].class, char.class);

    public static void main(String[] names) throws Exception {
        List<String> texts = new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines()
                .map(line -> new String(HexFormat.of().parseHex(line), UTF_8)).toList();
        // ESAPI logs to standard output.
        PrintStream out = System.out;
        System.setOut(new PrintStream(PrintStream.nullOutputStream()));
        for (String name : names) {
            for (String home : PACKAGES) {
                try {
                    out.println(name + "\t" + results(home, name.replaceFirst("^Encoder\\.", "ESAPI.encoder."), texts));
                } catch (ClassNotFoundException | NoSuchMethodException absent) {
                    continue;
                }
            }
        }
    }

    static String results(String home, String name, List<String> texts) throws Exception {
        String[] segments = name.split("\\.");
        Class<?> type = Class.forName(home + "." + segments[0]);
        Object receiver = null;
        if (segments.length == 3) {
            Method maker = type.getMethod(segments[1]);
            receiver = maker.invoke(null);
            type = maker.getReturnType();
        }
        Method method = method(type, segments[segments.length - 1]);
        var source = type.getProtectionDomain().getCodeSource();
        StringJoiner line = new StringJoiner("\t").add(source == null
                ? "JDK " + Runtime.version().feature()
                : Path.of(source.getLocation().toURI()).toRealPath().getFileName().toString());
        for (String text : texts) {
            line.add(result(method, receiver, text));
        }
        return line.toString();
    }

    static Method method(Class<?> type, String name) throws NoSuchMethodException {
        for (Class<?> parameter : PARAMETERS) {
            try {
                return type.getMethod(name, parameter);
            } catch (NoSuchMethodException absent) {
                continue;
            }
        }
        throw new NoSuchMethodException(name);
    }

    static String result(Method method, Object receiver, String text) {
        Class<?> parameter = method.getParameterTypes()[0];
        if (parameter == char.class && text.length() != 1) {
            return "!";
        }
        Object given = parameter == char.class ? (Object) text.charAt(0) : parameter == byte[].class ? text.getBytes(UTF_8) : text;
        try {
            Object value = method.invoke(receiver, given);
            return HexFormat.of().formatHex(value instanceof byte[] bytes ? bytes : String.valueOf(value).getBytes(UTF_8));
        } catch (ReflectiveOperationException refused) {
            return "!";
        }
    }
}
