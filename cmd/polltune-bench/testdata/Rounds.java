import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;

/** Runs one main class for each line of input, all in this JVM, so that later rounds find it compiled. */
public class Rounds {
    public static void main(String[] none) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split("\t");
            Object args = Arrays.copyOfRange(words, 1, words.length);
            Class.forName(words[0]).getMethod("main", String[].class).invoke(null, args);
            System.out.println("round over");
        }
    }
}
